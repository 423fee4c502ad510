---
- name: Nodes' metrics
  hosts: layer_monitoring
  gather_facts: false
  become: true
  tags: [monitoring]
  roles:
    - role: node_metrics

- name: Prometheus
  hosts: layer_monitoring:&role_management
  gather_facts: false
  become: true
  tags: [monitoring]
  roles:
    - role: prometheus
      vars:
        prometheus_address: "{{ node_metrics_address }}"
        prometheus_targets: "{{ lookup('rackwright_monitoring', 'targets') }}"
        prometheus_labels: "{{ lookup('rackwright_monitoring', 'labels') }}"
        prometheus_minio: "{{ lookup('rackwright_monitoring', 'minio') }}"
