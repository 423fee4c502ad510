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
      vars:
        prometheus_address: "{{ node_metrics_address }}"
        prometheus_targets: "{{ lookup('rackwright.cluster.monitoring', 'targets') }}"
        prometheus_labels: "{{ lookup('rackwright.cluster.monitoring', 'labels') }}"
        prometheus_minio: "{{ lookup('rackwright.cluster.monitoring', 'minio') }}"
