---
- name: Registry
  hosts: layer_registry
  gather_facts: false
  become: true
  tags: [registry]
  roles:
    - role: rackwright.cluster.registry
      vars:
        registry_ca_certificate: "{{ lookup('rackwright.cluster.site', 'ca_certificate') }}"
        registry_ca_key: "{{ lookup('rackwright.cluster.site', 'ca_key') }}"
        registry_password: "{{ lookup('rackwright.cluster.site', 'registry_password') }}"
        registry_push_password: "{{ lookup('rackwright.cluster.site', 'registry_push_password') }}"
