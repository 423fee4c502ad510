---
DOCUMENTATION:
  name: ingest_folders
  short_description: List the folders that ingest needs
  description: Each bucket has its target, and a staging folder beside it.
  options:
    _input: {description: As ingest_buckets lists them., type: list}

EXAMPLES: |
  - name: Show the result
    ansible.builtin.debug:
      msg: "{{ ingest_buckets | rackwright.cluster.ingest_folders }}"
