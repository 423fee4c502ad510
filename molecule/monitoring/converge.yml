---
- name: Converge
  hosts: all
  gather_facts: false
  become: true
  roles:
    - role: rackwright.cluster.node_metrics
      vars:
        node_metrics_address: 127.0.0.1
        node_metrics_mount: /nowhere
    - role: rackwright.cluster.prometheus
      vars:
        prometheus_address: 127.0.0.1
        prometheus_targets: {node: {spare01: "127.0.0.1:9100"}}
