---
- name: Converge
  hosts: all
  gather_facts: false
  become: true
  roles:
    - role: rackwright.cluster.ingest
      vars:
        ingest_mount: /run
        ingest_endpoint: https://127.0.0.1:9
        ingest_buckets: [{name: logs, path: in/logs, gid: 4000}]
        ingest_keys: {logs: "nobody:nothing"}
        ingest_every_minutes: 60
