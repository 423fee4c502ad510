---
- name: Converge
  hosts: all
  gather_facts: false
  become: true
  vars:
    rackwright_site: "{{ playbook_dir }}/../../inventory/lab"
  roles:
    - role: rackwright.cluster.registry
      vars:
        registry_name: spare01.lab.test
        registry_mount: /
        registry_password: scenario-key
        registry_push_password: scenario-push-key
        registry_ca_certificate: "{{ lookup('rackwright.cluster.site', 'ca_certificate') }}"
        registry_ca_key: "{{ lookup('rackwright.cluster.site', 'ca_key') }}"
