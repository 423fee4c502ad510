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
    present: "{{ directory_packages }}"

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
