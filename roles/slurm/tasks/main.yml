---
- name: Install the prolog, the epilog and their settings
  rackwright.cluster.config:
    name: slurm-hooks
    files: "{{ slurm_own_files + lookup('rackwright.cluster.node_code', slurm_code, 'rackwright.node.slurm.hooks') }}"

- name: Install Slurm, and hold its version
  rackwright.cluster.packages:
    present: >-
      {{ slurm_client_packages + (slurm_node_packages if slurm_runs_jobs else [])
         + (slurm_controller_packages if slurm_is_controller else []) + (slurm_database_packages if slurm_is_database else [])
         + (['enroot', 'enroot+caps', 'nvslurm-plugin-pyxis'] if slurm_pyxis else []) }}
    hold: [slurm*, libslurm*, libpam-slurm*]

- name: See whether the node has joined, and prepare its PAM stack
  rackwright.cluster.slurm_node:
    step: prepare
    runs_jobs: "{{ slurm_runs_jobs }}"
    admins: "{{ slurm_admins }}"
  register: slurm_state

- name: Give munge the site's key
  rackwright.cluster.config:
    name: munge
    files:
      - {path: /etc/munge/munge.key, mode: "0400", owner: munge, group: munge, secret_content: "{{ slurm_munge_key }}"}
    service: munge.service
    on_change: restart

- name: Configure Slurm
  rackwright.cluster.config:
    name: slurm
    files: "{{ slurm_common_files }}"

- name: Give Enroot folders that the epilog clears
  rackwright.cluster.config:
    name: enroot
    files:
      - {path: /etc/enroot/enroot.conf, content: "{{ lookup('rackwright.cluster.template', 'slurm/enroot.conf.j2') }}"}
  when: slurm_pyxis

- name: Start the accounting database
  ansible.builtin.import_tasks: database.yml
  when: slurm_is_database

- name: Make the folders of Slurm's state, the teams and the users  # noqa: run-once[task]
  rackwright.cluster.folders:
    mount: "{{ slurm_mount }}"
    folders: "{{ [{'path': 'rackwright-slurm', 'uid': slurm_uid, 'gid': slurm_uid, 'mode': '0700'}] + slurm_folders + slurm_homes }}"
  run_once: true
  delegate_to: "{{ slurm_lead }}"

# Jobs keep running through a restart of slurmctld or slurmd.
- name: Start the controllers
  rackwright.cluster.config:
    name: slurmctld
    files:
      - {path: /etc/slurm/job_submit.lua, content: "{{ lookup('rackwright.cluster.template', 'slurm/job_submit.lua.j2') }}"}
      - {path: /etc/systemd/system/slurmctld.service.d/rackwright.conf, content: "{{ lookup('rackwright.cluster.template', 'slurm/slurmctld.conf.j2') }}"}
    command: [systemctl, daemon-reload]
    service: slurmctld.service
    on_change: restart
  when: slurm_is_controller

- name: Drain the nodes that are new or in maintenance  # noqa: run-once[task]
  rackwright.cluster.slurm_nodes:
    step: hold
    nodes: "{{ slurm_members }}"
    joining: >-
      {{ ansible_play_hosts | select('in', slurm_members) | map('extract', hostvars) | rejectattr('slurm_state.member')
         | map(attribute='inventory_hostname') }}
    maintenance: "{{ slurm_maintenance }}"
  run_once: true
  delegate_to: "{{ slurm_lead }}"

- name: Start slurmd, and let in by SSH only those who have a job here
  rackwright.cluster.config:
    name: slurmd
    files:
      - {path: /etc/pam.d/rackwright-slurm, content: "{{ lookup('rackwright.cluster.template', 'slurm/pam.j2') }}"}
      - {path: /etc/cron.allow, content: "{{ (['root'] + slurm_admins) | join('\n') }}\n"}
      - {path: /etc/at.allow, content: "{{ (['root'] + slurm_admins) | join('\n') }}\n"}
      - {path: /etc/systemd/system/slurmd.service.d/rackwright.conf, content: "{{ lookup('rackwright.cluster.template', 'slurm/slurmd.conf.j2') }}"}
      - {path: /etc/rackwright/slurm/joined, content: "{{ slurm_cluster }}\n"}
    command: [systemctl, daemon-reload]
    service: slurmd.service
    on_change: restart
  when: slurm_runs_jobs

- name: Give the teams their accounts, quotas and users  # noqa: run-once[task]
  rackwright.cluster.slurm_teams:
    cluster: "{{ slurm_cluster }}"
    teams: "{{ slurm_teams }}"
  run_once: true
  delegate_to: "{{ slurm_lead }}"
