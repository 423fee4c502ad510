---
- name: Subnet managers
  hosts: layer_subnet_manager
  gather_facts: false
  become: true
  tags: [subnet_manager]
  roles:
    - role: rackwright.cluster.subnet_manager
      vars:
        subnet_manager_site: "{{ rackwright_site }}"
        subnet_manager_m_key: "{{ lookup('rackwright.cluster.site', 'infiniband_m_key') }}"
