---
# Replaces Kubernetes' objects and the databases by a backup's: -e restore_backup=NAME -e restore_parts=mlflow
- name: Restore
  hosts: role_management:&state_in_service
  gather_facts: false
  become: true
  any_errors_fatal: true
  vars:
    restore_names: "{{ restore_chosen.parts | map(attribute='name') }}"
    restore_here: "{{ restore_chosen.parts | selectattr('host', 'eq', inventory_hostname) }}"
  tasks:
    - name: Take the site's lock  # noqa: run-once[task]
      rackwright.cluster.start_run:
        site: "{{ rackwright_site }}"
      run_once: true

    - name: Find PostgreSQL's primary and the daily backups
      rackwright.cluster.backup_part:
        step: status
        mount: "{{ backups_mount }}"
      register: restore_status

    - name: Fetch the backup, and check it  # noqa: run-once[task]
      rackwright.cluster.restore:
        site: "{{ rackwright_site }}"
        name: "{{ restore_backup | default('') }}"
        parts: "{{ restore_parts | default([]) }}"
        statuses: "{{ dict(ansible_play_hosts | zip(ansible_play_hosts | map('extract', hostvars, 'restore_status'))) }}"
        folder: /var/lib/rackwright/restoring
      register: restore_chosen
      run_once: true

    - name: See that the control planes can take it
      rackwright.cluster.kubernetes_api:
        step: ask
        absent: "{{ restore_chosen.absent }}"
      register: restore_api
      when: "'kubernetes' in restore_names"

    - name: Make a folder that only root can read
      ansible.builtin.file:
        path: /var/lib/rackwright/restoring
        state: directory
        mode: "0700"
      when: restore_here | length > 0

    - name: Send the parts that are in the state
      ansible.builtin.copy:
        src: "{{ item.fetched }}"
        dest: "{{ item.encrypted or item.plain }}"
        mode: "0600"
      loop: "{{ restore_here | selectattr('fetched', 'defined') }}"
      loop_control: {label: "{{ item.name }}"}
      diff: false
      when: not ansible_check_mode

    - name: Decrypt the parts
      rackwright.cluster.backup_part:
        step: decrypt
        part: "{{ item.name }}"
        source: "{{ item.encrypted }}"
        sha256: "{{ item.sha256 | default(omit) }}"
        file: "{{ item.plain }}"
        key: "{{ lookup('rackwright.cluster.site', 'backup_key') }}"
      loop: "{{ restore_here | selectattr('encrypted') }}"
      loop_control: {label: "{{ item.name }}"}

    # A run that was cut off has made this backup, and left the objects half loaded.
    - name: Back up what is to be replaced
      ansible.builtin.import_tasks: tasks/back_up.yml
      vars:
        backup_only: "{{ restore_names }}"
      when:
        - restore_backup_first | default(true) | bool
        - ansible_play_hosts | map('extract', hostvars, 'restore_api') | map(attribute='stopped', default=false) is not any

    - name: Stop the API
      rackwright.cluster.kubernetes_api:
        step: stop
      when: "'kubernetes' in restore_names"

    - name: Load the parts
      rackwright.cluster.backup_part:
        step: load
        part: "{{ item.name }}"
        file: "{{ item.plain }}"
        mount: "{{ backups_mount }}"
        namespaces: "{{ restore_chosen.namespaces }}"
        accounts: "{{ restore_chosen.accounts }}"
      loop: "{{ restore_here }}"
      loop_control: {label: "{{ item.name }}"}

    - name: Start the API
      rackwright.cluster.kubernetes_api:
        step: start
      register: restore_started
      when: "'kubernetes' in restore_names"

- name: Every node
  hosts: layer_kubernetes
  gather_facts: false
  become: true
  tasks:
    - name: Read all objects anew
      rackwright.cluster.kubernetes_api:
        step: reread
      when: groups.role_management | map('extract', hostvars) | map(attribute='restore_started', default={}) | select('changed') | length > 0
