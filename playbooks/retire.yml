---
# Takes GPU nodes whose state is `retired` out of the cluster, once their jobs have ended: -e retire_nodes=gpu03
- name: Empty the nodes
  hosts: state_in_service
  gather_facts: false
  become: true
  any_errors_fatal: true
  tasks:
    - name: Take the site's lock  # noqa: run-once[task]
      rackwright_begin:
        site: "{{ rackwright_site }}"
      run_once: true

    - name: Check the names  # noqa: run-once[task]
      rackwright_nodes:
        site: "{{ rackwright_site }}"
        step: retire
        nodes: "{{ retire_nodes | default('') }}"
      register: retire_named
      run_once: true

    # Each try waits for a minute.
    - name: Wait for their jobs, and delete them from Kubernetes  # noqa: run-once[task]
      rackwright_drain:
        nodes: "{{ retire_named.names }}"
        cause: retirement
        state: deleted
      register: retire_drain
      until: retire_drain.jobs | default([]) | length == 0
      retries: "{{ retire_wait_minutes | default(1440) }}"
      delay: 0
      delegate_to: "{{ retire_named.lead or inventory_hostname }}"
      run_once: true
      when: retire_named.lead != ''

    - name: Reach them, though the inventory no longer has them
      ansible.builtin.add_host:
        name: "{{ item.key }}"
        groups: retire_hosts
        ansible_host: "{{ item.value }}"
      loop: "{{ retire_named.addresses | dict2items }}"
      changed_when: false

- name: Stop the nodes that still run
  hosts: retire_hosts
  gather_facts: false
  become: true
  ignore_unreachable: true  # A node is often retired because it is dead.
  tasks:
    - name: Wait until no process uses a GPU
      rackwright_upgrade:
        step: idle
      register: retire_idle
      until: not retire_idle.busy | default(false)
      retries: "{{ retire_wait_minutes | default(1440) }}"
      delay: 0

    - name: Leave Kubernetes
      rackwright_kubeadm:
        step: leave

# This comes before the rest, while the other nodes still know the retired ones' names.
- name: Storage Scale
  ansible.builtin.import_playbook: storage.yml
- name: Converge
  ansible.builtin.import_playbook: ../site.yml
- name: Partitions
  ansible.builtin.import_playbook: steps/partitions.yml
