---
- name: MinIO
  hosts: layer_minio
  gather_facts: false
  become: true
  tags: [minio]
  roles:
    - role: rackwright.cluster.minio
