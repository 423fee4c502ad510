---
- name: Ready the site's state for the new servers
  hosts: state_in_service
  gather_facts: false
  any_errors_fatal: true
  tasks:
    - name: Take the site's lock  # noqa: run-once[task]
      rackwright.cluster.start_run:
        site: "{{ rackwright_site }}"
      run_once: true

    - name: Check the names, and record or forget keys  # noqa: run-once[task]
      rackwright.cluster.named_nodes:
        site: "{{ rackwright_site }}"
        step: "{{ arrive_step }}"
        nodes: "{{ arrive_nodes }}"
        level: "{{ arrive_level }}"
        in_run: "{{ ansible_play_hosts }}"
      register: arrive_named
      run_once: true

    - name: Note the nodes
      ansible.builtin.group_by:
        key: arrive_hosts
      changed_when: false
      when: inventory_hostname in arrive_named.names

- name: Install them
  ansible.builtin.import_playbook: ../provision.yml
  when: foreman_config_url is defined
- name: Set their BMCs
  ansible.builtin.import_playbook: ../bmc.yml
  when: foreman_config_url is not defined
- name: Converge
  ansible.builtin.import_playbook: ../../site.yml
- name: Partitions
  ansible.builtin.import_playbook: partitions.yml
  vars:
    partitions_nodes: "{{ arrive_named.names }}"

- name: Accept them
  hosts: arrive_hosts
  gather_facts: false
  become: true
  tasks:
    # A node joins cordoned. This is for one that had joined before.
    - name: Keep jobs off them  # noqa: run-once[task]
      rackwright.cluster.drain:
        nodes: "{{ ansible_play_hosts }}"
        cause: arrival
        state: cordoned
      delegate_to: "{{ arrive_named.lead or inventory_hostname }}"
      run_once: true
      when: arrive_named.lead != ''

    - name: Validate
      ansible.builtin.import_tasks: ../tasks/validate_nodes.yml
      vars:
        upgrade_validated: "{{ ansible_play_hosts }}"
        upgrade_level: "{{ arrive_level }}"

    - name: Let jobs on  # noqa: run-once[task]
      rackwright.cluster.drain:
        nodes: "{{ ansible_play_hosts }}"
        cause: arrival
        state: released
      delegate_to: "{{ arrive_named.lead or inventory_hostname }}"
      run_once: true
      when: arrive_named.lead != ''
