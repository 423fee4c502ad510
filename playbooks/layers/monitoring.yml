---
- name: Nodes' metrics
  hosts: layer_monitoring
  gather_facts: false
  become: true
  tags: [monitoring]
  roles:
    - role: rackwright.cluster.node_metrics

- name: Prometheus
  hosts: layer_monitoring:&role_management
  gather_facts: false
  become: true
  tags: [monitoring]
  roles:
    - role: rackwright.cluster.prometheus
