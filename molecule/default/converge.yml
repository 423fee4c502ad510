---
- name: Converge
  hosts: all
  gather_facts: false
  become: true
  roles:
    - role: rackwright.cluster.base
      vars:
        base_apt_sources: [{url: "http://10.77.0.1:8080/apt", suites: [./], trusted: true}]
        base_time_servers: [10.77.0.11]
        base_groups: [{name: testers, gid: 3100}]
        base_users:
          - {name: tester, uid: 2100, groups: [testers], admin: true, ssh_keys: ["{{ lookup('file', '/var/lib/rackwright/lab/id_ed25519.pub') }}"]}
          - {name: guest, uid: 2101}
