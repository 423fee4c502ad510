---
# Moves nodes to the scheduler that the description now gives them, once their jobs have ended: -e move_nodes=gpu03
- name: Empty the nodes
  hosts: state_in_service
  gather_facts: false
  become: true
  any_errors_fatal: true
  vars:
    scheduler_cause: leaving
    scheduler_wait_minutes: "{{ move_wait_minutes | default(1440) }}"
  tasks:
    - name: Take the site's lock  # noqa: run-once[task]
      rackwright.cluster.start_run:
        site: "{{ rackwright_site }}"
      run_once: true

    - name: Check the names  # noqa: run-once[task]
      rackwright.cluster.named_nodes:
        site: "{{ rackwright_site }}"
        step: move
        nodes: "{{ move_nodes | default('') }}"
        level: "{{ move_level | default('standard') }}"
        in_run: "{{ ansible_play_hosts }}"
      register: move_named
      run_once: true

    - name: Note the nodes
      ansible.builtin.group_by:
        key: enrol_hosts
      changed_when: false
      when: inventory_hostname in move_named.names

    - name: Wait for their jobs in Slurm
      ansible.builtin.import_tasks: tasks/scheduler.yml
      vars: {scheduler_only: slurm, scheduler_nodes: "{{ move_named.leaving.slurm }}", scheduler_state: emptied}

    - name: Wait for their jobs in Kubernetes
      ansible.builtin.import_tasks: tasks/scheduler.yml
      vars: {scheduler_only: kubernetes, scheduler_nodes: "{{ move_named.leaving.kubernetes }}", scheduler_state: emptied}

    - name: Leave Slurm
      rackwright.cluster.slurm_node:
        step: leave
      when: inventory_hostname in move_named.leaving.slurm

    - name: Leave Kubernetes
      rackwright.cluster.kubeadm:
        step: leave
      when: inventory_hostname in move_named.leaving.kubernetes

    - name: Delete them from Kubernetes
      ansible.builtin.import_tasks: tasks/scheduler.yml
      vars: {scheduler_only: kubernetes, scheduler_nodes: "{{ move_named.leaving.kubernetes }}", scheduler_state: deleted}

- name: Converge
  ansible.builtin.import_playbook: ../site.yml
- name: Accept them
  ansible.builtin.import_playbook: steps/accept.yml
  vars:
    enrol_level: "{{ move_level | default('standard') }}"
