---
ingest_settings:
  rclone: /usr/local/bin/rackwright-rclone
  mount: "{{ ingest_mount }}"
  endpoint: "{{ ingest_endpoint }}"
  buckets: "{{ ingest_buckets | rackwright.cluster.ingest_jobs(ingest_keys) }}"
