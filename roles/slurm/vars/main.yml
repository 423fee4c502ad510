---
slurm_notice: "# Written by Rackwright. Changes made here are undone."
slurm_code: /usr/local/lib/rackwright/slurm
slurm_runs_jobs: "{{ slurm_node | length > 0 }}"
slurm_is_controller: "{{ inventory_hostname in slurm_controllers }}"
slurm_is_database: "{{ inventory_hostname == slurm_database }}"
slurm_lead: "{{ (slurm_controllers | select('in', ansible_play_hosts) + slurm_controllers | list) | first }}"
slurm_uid: 64030  # Debian's and Ubuntu's packages give every node the same.
slurm_hook_settings:
  node: "{{ slurm_node }}"
  mounts: "{{ [slurm_mount] + slurm_other_mounts }}"
  checks_gpus: "{{ slurm_checks_gpus | bool }}"
  admins: "{{ slurm_admins }}"
  environment: "{{ slurm_environment }}"
slurm_hook: "{{ lookup('rackwright.cluster.template', 'slurm/hook.j2') }}"
slurm_own_files:
  - {path: /etc/rackwright/slurm/settings.json, content: "{{ slurm_hook_settings | to_nice_json }}\n"}
  # The package would start it with no settings, and wait 90 s for it.
  - path: /etc/systemd/system/slurmd.service.d/rackwright-joined.conf
    content: "{{ lookup('rackwright.cluster.template', 'slurm/joined.conf.j2') }}"
  - {path: "{{ slurm_code }}/gres", mode: "0755", content: "{{ slurm_hook }}"}
  - {path: "{{ slurm_code }}/prolog", mode: "0755", content: "{{ slurm_hook }}"}
  - {path: "{{ slurm_code }}/epilog", mode: "0755", content: "{{ slurm_hook }}"}
  - {path: "{{ slurm_code }}/task-prolog", mode: "0755", content: "{{ slurm_hook }}"}
slurm_common_files:
  - {path: /etc/slurm/slurm.conf, content: "{{ lookup('rackwright.cluster.template', 'slurm/slurm.conf.j2') }}"}
  - {path: /etc/slurm/topology.conf, content: "{{ lookup('rackwright.cluster.template', 'slurm/topology.conf.j2') }}"}
  - {path: /etc/slurm/cgroup.conf, content: "{{ lookup('rackwright.cluster.template', 'slurm/cgroup.conf.j2') }}"}
  - {path: /etc/slurm/plugstack.conf.d/pyxis.conf, content: "{{ 'include /usr/share/pyxis/pyxis.conf' if slurm_pyxis else '' }}"}
slurm_defaults:
  ClusterName: "{{ slurm_cluster }}"
  SlurmUser: slurm
  AuthType: auth/munge
  StateSaveLocation: "{{ slurm_mount }}/rackwright-slurm"
  SlurmdSpoolDir: /var/lib/slurm/slurmd
  SlurmctldPidFile: /run/slurmctld/slurmctld.pid
  SlurmdPidFile: /run/slurmd.pid
  SlurmctldTimeout: 30
  # A node that comes back takes jobs again, unless it is drained. The prolog looks at its GPUs first.
  ReturnToService: 2
  # A node in maintenance keeps its old copy of this file.
  DebugFlags: NO_CONF_HASH
  SelectType: select/cons_tres
  SelectTypeParameters: CR_Core_Memory
  GresTypes: gpu
  TopologyPlugin: "topology/{{ 'tree' if slurm_layout.switches else 'default' }}"
  SchedulerParameters: nohold_on_prolog_fail,bf_continue
  EnforcePartLimits: ANY
  ProctrackType: proctrack/cgroup
  TaskPlugin: task/cgroup,task/affinity
  JobAcctGatherType: jobacct_gather/cgroup
  PropagateResourceLimitsExcept: MEMLOCK
  LaunchParameters: use_interactive_step
  PrologFlags: Alloc,Contain
  Prolog: "{{ slurm_code }}/prolog"
  Epilog: "{{ slurm_code }}/epilog"
  TaskProlog: "{{ slurm_code }}/task-prolog"
  PrologEpilogTimeout: 600
  BatchStartTimeout: 120
  # A process that holds much GPU memory takes minutes to end.
  UnkillableStepTimeout: 300
  JobSubmitPlugins: lua
  AccountingStorageType: accounting_storage/slurmdbd
  AccountingStorageHost: "{{ slurm_database_address }}"
  AccountingStorageEnforce: associations,limits,qos
  AccountingStorageTRES: "{{ (['gres/gpu'] + slurm_layout.gpu_types.values() | unique | map('regex_replace', '^', 'gres/gpu:')) | join(',') }}"
  PreemptType: preempt/qos
  PreemptMode: REQUEUE
  PriorityType: priority/multifactor
  PriorityWeightQOS: 100000
  PriorityWeightFairshare: 10000
  PriorityWeightAge: 1000
slurm_cgroup_defaults:
  ConstrainCores: "yes"
  ConstrainDevices: "yes"
  ConstrainRAMSpace: "yes"
  ConstrainSwapSpace: "yes"
slurm_database_defaults:
  AuthType: auth/munge
  DbdHost: "{{ inventory_hostname_short }}"
  SlurmUser: slurm
  PidFile: /run/slurmdbd/slurmdbd.pid
  StorageType: accounting_storage/mysql
  # MariaDB knows it by its socket, so there is no password.
  StorageHost: localhost
  StorageUser: slurm
  StorageLoc: slurm_acct_db
