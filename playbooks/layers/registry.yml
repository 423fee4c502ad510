---
- name: Registry
  hosts: layer_registry
  gather_facts: false
  become: true
  tags: [registry]
  roles:
    - role: registry
      vars:
        registry_ca_certificate: "{{ lookup('rackwright_site', 'ca_certificate') }}"
        registry_ca_key: "{{ lookup('rackwright_site', 'ca_key') }}"
        registry_password: "{{ lookup('rackwright_site', 'registry_password') }}"
        registry_push_password: "{{ lookup('rackwright_site', 'registry_push_password') }}"
