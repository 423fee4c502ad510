---
DOCUMENTATION:
  name: ingest_jobs
  short_description: List what ingest copies
  description: It adds each bucket's staging folder and key.
  positional: keys
  options:
    _input: {description: As ingest_buckets lists them., type: list}
    keys: {description: Each bucket's key., type: dict}

EXAMPLES: |
  - name: Show the result
    ansible.builtin.debug:
      msg: "{{ ingest_buckets | rackwright.cluster.ingest_jobs(ingest_keys) }}"
