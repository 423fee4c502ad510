---
- name: Give the node a kernel package to hold, and a user to retire
  hosts: all
  gather_facts: false
  become: true
  tasks:
    - name: Install an empty package with a kernel's name
      ansible.builtin.shell: |
        set -e
        cd "$(mktemp -d)"
        mkdir -p kernel/DEBIAN
        printf 'Package: linux-image-0.0\nVersion: 1\nArchitecture: all\nMaintainer: none\nDescription: empty\n' >kernel/DEBIAN/control
        dpkg-deb --build kernel
        dpkg --install kernel.deb
      changed_when: true

    - name: Add the user
      rackwright.cluster.accounts:
        users:
          - {name: former, uid: 2102, admin: true, ssh_keys: ["{{ lookup('file', '/var/lib/rackwright/lab/id_ed25519.pub') }}"]}
