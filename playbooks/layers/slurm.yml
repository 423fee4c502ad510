---
- name: Slurm
  hosts: layer_slurm
  gather_facts: false
  become: true
  tags: [slurm]
  pre_tasks:
    - name: Read the site's nodes, teams and key, once for all hosts  # noqa: run-once[task]
      ansible.builtin.set_fact:
        rackwright_slurm_members: "{{ lookup('rackwright.cluster.slurm', 'members') }}"
        rackwright_slurm_teams: "{{ lookup('rackwright.cluster.slurm', 'teams') }}"
        rackwright_munge_key: "{{ lookup('rackwright.cluster.site', 'munge_key') }}"
        rackwright_homes: "{{ lookup('rackwright.cluster.users', 'other_homes') }}"
      run_once: true
      no_log: true
      tags: [always]  # As is the check of the role's arguments, which reads these.

    - name: Drain the nodes that have left Slurm  # noqa: run-once[task]
      rackwright.cluster.slurm_nodes:
        step: leave
        nodes: "{{ rackwright_slurm_members }}"
      register: slurm_leaving
      run_once: true
      delegate_to: "{{ (groups.role_slurm_controller | select('in', ansible_play_hosts) + groups.role_slurm_controller) | first }}"

    - name: Lay out the nodes, with those of them that still run jobs  # noqa: run-once[task]
      ansible.builtin.set_fact:
        rackwright_slurm_layout: "{{ lookup('rackwright.cluster.slurm', 'layout', kept=slurm_leaving.kept | default([])) }}"
      run_once: true
      tags: [always]
  roles:
    - role: rackwright.cluster.apptainer
      when: rackwright_host.role != 'management'
    - role: rackwright.cluster.slurm
