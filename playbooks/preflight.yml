---
- name: Preflight
  hosts: state_in_service:layer_switches:role_scale_owner
  gather_facts: false
  become: true
  tags: [always, preflight]
  tasks:
    - name: Check the secrets and take the site's lock  # noqa: run-once[task]
      rackwright.cluster.start_run:
        site: "{{ rackwright_site }}"
      run_once: true

    - name: Check the nodes
      ansible.builtin.import_role:
        name: rackwright.cluster.preflight
      vars:
        preflight_layers: "{{ group_names | select('match', 'layer_') | map('replace', 'layer_', '') }}"
        preflight_ports: "{{ ethernet_connections | map(attribute='ports') | flatten }}"
      when: "'state_in_service' in group_names"

    - name: Check the fabrics
      ansible.builtin.import_role:
        name: rackwright.cluster.subnet_manager
        tasks_from: preflight
      vars:
        subnet_manager_site: "{{ rackwright_site }}"
      when: "'layer_subnet_manager' in group_names"
