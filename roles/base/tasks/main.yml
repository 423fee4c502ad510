---
- name: Set the host name
  ansible.builtin.hostname:
    name: "{{ base_hostname }}"
    use: systemd

- name: Set names and package sources, and stop unattended upgrades
  rackwright.cluster.config:
    name: base
    files:
      - path: /etc/hosts
        content: "{{ lookup('rackwright.cluster.template', 'base/hosts.j2') }}"
      - path: /etc/cloud/cloud.cfg.d/99-rackwright-names.cfg
        content: "{{ lookup('rackwright.cluster.template', 'base/cloud-init.cfg.j2') }}"
      - path: /etc/apt/sources.list.d/rackwright.sources
        content: "{{ lookup('rackwright.cluster.template', 'base/sources.j2') if base_apt_sources else '' }}"
      - path: /etc/apt/apt.conf.d/99rackwright
        content: "{{ lookup('rackwright.cluster.template', 'base/apt.conf.j2') }}"
    set_aside: "{{ base_stock_sources if base_apt_sources else [] }}"
    put_back: "{{ [] if base_apt_sources else base_stock_sources }}"

- name: Install packages and hold the kernel
  rackwright.cluster.packages:
    present: "{{ base_packages }}"
    replaces: [systemd-timesyncd, ntp, ntpsec, openntpd]
    hold: "{{ base_held }}"
    kernel: "{{ base_kernel }}"

- name: Keep time
  rackwright.cluster.config:
    name: time
    files:
      - path: /etc/chrony/chrony.conf
        content: "{{ lookup('rackwright.cluster.template', 'base/chrony.conf.j2') }}"
    service: chrony.service
    on_change: restart

- name: Set users, groups and keys
  rackwright.cluster.accounts:
    groups: "{{ base_groups }}"
    users: "{{ base_users }}"
    sudoers: "{{ lookup('rackwright.cluster.template', 'base/sudoers.j2') }}"

# Limits need commit-confirm too: PAM refuses a login whose limits it cannot set.
- name: Harden SSH and set limits, with commit-confirm
  rackwright.cluster.config:
    name: ssh
    files:
      - path: /etc/ssh/sshd_config.d/10-rackwright.conf
        content: "{{ lookup('rackwright.cluster.template', 'base/sshd.conf.j2') }}"
      - path: /etc/security/limits.d/90-rackwright.conf
        content: "{{ lookup('rackwright.cluster.template', 'base/limits.conf.j2') }}"
    verify: [/usr/sbin/sshd, -t]
    command: [systemctl, try-reload-or-restart, ssh.service]
    confirm_seconds: "{{ base_trial_seconds }}"
  register: base_ssh

- name: Log in afresh to keep the SSH change, which the node otherwise undoes
  ansible.builtin.include_role:
    name: rackwright.cluster.confirm
  vars:
    confirm_name: ssh
    confirm_seconds: "{{ base_trial_seconds }}"
  when: base_ssh.needs_confirm
