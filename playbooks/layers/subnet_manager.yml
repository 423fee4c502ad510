---
- name: Subnet managers
  hosts: layer_subnet_manager
  gather_facts: false
  become: true
  tags: [subnet_manager]
  roles:
    - role: subnet_manager
      vars:
        subnet_manager_site: "{{ rackwright_site }}"
        subnet_manager_m_key: "{{ lookup('rackwright_site', 'infiniband_m_key') }}"
