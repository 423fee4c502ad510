---
# The star is no password, and unlike a locked account it lets sshd take a key.
- name: Make the service's account
  ansible.builtin.user:
    name: "{{ repair_user }}"
    system: true
    home: /var/lib/rackwright-repair
    shell: /bin/sh
    password: "*"

- name: Let it log in from the management nodes, and run probes as root
  rackwright.cluster.config:
    name: repair-login
    files:
      - {path: /var/lib/rackwright-repair/.ssh/authorized_keys, content: "{{ lookup('rackwright.cluster.template', 'repair/authorized_key.j2') }}"}
      - {path: /etc/sudoers.d/rackwright-repair, mode: "0440", content: "{{ lookup('rackwright.cluster.template', 'repair/sudoers.j2') }}"}
    verify: [visudo, --check, --file=/etc/sudoers.d/rackwright-repair]
