---
- name: Converge
  hosts: all
  gather_facts: false
  become: true
  roles:
    - role: rackwright.cluster.scale
      vars:
        scale_version: 6.0.0
        scale_cluster:
          name: solo.test
          nodes: [{host: spare01, daemon_name: spare01, admin_name: spare01, node_class: all_nodes, quorum: true}]
          classes: {all_nodes: {pagepool: 2G}}
        scale_admins: [spare01]
        scale_admin_addresses: [127.0.0.1]
        scale_domain: solo.test
        scale_ssh_key: One node logs in to no other, so this is never used.
        scale_ssh_public_key: ssh-ed25519 unused
        scale_known_hosts: ""
        scale_mount: /gpfs
