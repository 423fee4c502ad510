---
# Converges a site: ansible-playbook -i inventory/SITE site.yml
- name: The site's lock
  ansible.builtin.import_playbook: playbooks/steps/start_run.yml
- name: The site's hooks/pre.yml
  ansible.builtin.import_playbook: "{{ lookup('rackwright.cluster.hook', 'pre') or 'playbooks/steps/no_hook.yml' }}"
  vars: {rackwright_hook: pre}
- name: Preflight
  ansible.builtin.import_playbook: playbooks/steps/preflight.yml
- name: Base
  ansible.builtin.import_playbook: playbooks/layers/base.yml
- name: Ethernet
  ansible.builtin.import_playbook: playbooks/layers/ethernet.yml
- name: InfiniBand hosts
  ansible.builtin.import_playbook: playbooks/layers/infiniband.yml
- name: Subnet managers
  ansible.builtin.import_playbook: playbooks/layers/subnet_manager.yml
- name: InfiniBand switches
  ansible.builtin.import_playbook: playbooks/layers/switches.yml
- name: RoCE
  ansible.builtin.import_playbook: playbooks/layers/roce.yml
- name: GPUs
  ansible.builtin.import_playbook: playbooks/layers/gpu.yml
- name: Scratch drives
  ansible.builtin.import_playbook: playbooks/layers/scratch.yml
- name: Site CA
  ansible.builtin.import_playbook: playbooks/layers/ca.yml
- name: Users
  ansible.builtin.import_playbook: playbooks/layers/users.yml
- name: MinIO
  ansible.builtin.import_playbook: playbooks/layers/minio.yml
- name: Rack caches
  ansible.builtin.import_playbook: playbooks/layers/blob_cache.yml
- name: File systems
  ansible.builtin.import_playbook: playbooks/layers/mounts.yml
- name: Storage Scale
  ansible.builtin.import_playbook: playbooks/layers/storage.yml
- name: Ingest
  ansible.builtin.import_playbook: playbooks/layers/ingest.yml
- name: Benchmark tools
  ansible.builtin.import_playbook: playbooks/layers/benchmarks.yml
- name: PostgreSQL
  ansible.builtin.import_playbook: playbooks/layers/postgresql.yml
- name: Registry
  ansible.builtin.import_playbook: playbooks/layers/registry.yml
- name: Kubernetes
  ansible.builtin.import_playbook: playbooks/layers/kubernetes.yml
- name: Ingress proxy
  ansible.builtin.import_playbook: playbooks/layers/door.yml
- name: Slurm
  ansible.builtin.import_playbook: playbooks/layers/slurm.yml
- name: Login nodes
  ansible.builtin.import_playbook: playbooks/layers/login.yml
- name: Daily backups
  ansible.builtin.import_playbook: playbooks/layers/backups.yml
- name: Monitoring
  ansible.builtin.import_playbook: playbooks/layers/monitoring.yml
- name: Repair
  ansible.builtin.import_playbook: playbooks/layers/repair.yml
- name: The site's hooks/post.yml
  ansible.builtin.import_playbook: "{{ lookup('rackwright.cluster.hook', 'post') or 'playbooks/steps/no_hook.yml' }}"
  vars: {rackwright_hook: post}
