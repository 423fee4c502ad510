---
- name: MinIO
  hosts: layer_minio
  gather_facts: false
  become: true
  tags: [minio]
  roles:
    - role: rackwright.cluster.minio
      vars:
        minio_ca_certificate: "{{ lookup('rackwright.cluster.site', 'ca_certificate') }}"
        minio_ca_key: "{{ lookup('rackwright.cluster.site', 'ca_key') }}"
        minio_root_password: "{{ lookup('rackwright.cluster.site', 'minio_root') }}"
        minio_people: "{{ lookup('rackwright.cluster.users', 's3_users') }}"
        minio_keys: "{{ lookup('rackwright.cluster.site', 's3_keys') | combine(lookup('rackwright.cluster.users', 's3_keys')) }}"
