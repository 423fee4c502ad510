---
- name: Refuse an SSSD that others have set up, unless the site has directory in its takeover
  ansible.builtin.find:
    paths: /etc/sssd
    patterns: sssd.conf
    contains: (?!# Written by Rackwright)\A
    read_whole_file: true
  register: directory_foreign
  failed_when: directory_foreign.matched > 0 and not directory_takeover

- name: Install SSSD
  rackwright.cluster.packages:
    present: "{{ directory_packages + (directory_login_packages if directory_homes else []) }}"

- name: Point SSSD at the directory
  rackwright.cluster.config:
    name: directory
    files:
      - path: /etc/rackwright/directory/ca.crt
        content: "{{ directory_ca_certificate }}"
      - path: /etc/sssd/sssd.conf
        mode: "0600"
        secret_content: "{{ lookup('rackwright.cluster.template', 'directory/sssd.conf.j2') }}"
      # From 2.10 on, its unit lets the group read that file, which earlier ones refuse.
      - path: /etc/systemd/system/sssd.service.d/rackwright.conf
        content: "{{ lookup('rackwright.cluster.template', 'directory/service.conf.j2') }}"
    service: sssd.service
    on_change: restart

- name: Take the users' SSH keys from the directory
  rackwright.cluster.config:
    name: directory-keys
    files:
      - {path: /etc/ssh/sshd_config.d/20-rackwright-directory.conf, content: "{{ lookup('rackwright.cluster.template', 'directory/sshd.conf.j2') }}"}
    verify: [/usr/sbin/sshd, -t]
    command: [systemctl, try-reload-or-restart, ssh.service]
  when: directory_homes | length > 0
