---
- name: Rack caches
  hosts: layer_blob_cache
  gather_facts: false
  become: true
  tags: [blob_cache]
  roles:
    - role: rackwright.cluster.blob_cache
