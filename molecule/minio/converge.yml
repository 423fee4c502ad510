---
- name: Converge
  hosts: all
  gather_facts: false
  become: true
  vars:
    rackwright_site: "{{ playbook_dir }}/../../inventory/lab"
  roles:
    - role: rackwright.cluster.minio
      vars:
        minio_name: localhost
        minio_disks: [/dev/nvme1n1]
        minio_ca_certificate: "{{ lookup('rackwright.cluster.site', 'ca_certificate') }}"
        minio_ca_key: "{{ lookup('rackwright.cluster.site', 'ca_key') }}"
        minio_root_password: scenario-root-key
        minio_buckets: [{name: own, versioning: true}, {name: other}]
        minio_users: [{name: tester, writes: [own]}]
        minio_keys: {tester: scenario-user-key}
