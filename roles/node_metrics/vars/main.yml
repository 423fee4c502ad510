---
node_metrics_settings:
  gpus: "{{ node_metrics_gpus | int }}"
  ports: "{{ node_metrics_adapters }}"
  fabrics: "{{ node_metrics_fabrics }}"
  mount: "{{ node_metrics_mount }}"
  scale: "{{ node_metrics_scale | bool }}"
  scale_rdma: "{{ node_metrics_scale_rdma | bool }}"
node_metrics_files:
  - {path: /etc/rackwright/monitoring/watch.json, content: "{{ node_metrics_settings | to_nice_json }}\n"}
  - {path: /etc/systemd/system/rackwright-watch.service, content: "{{ lookup('rackwright.cluster.template', 'node_metrics/watch.service.j2') }}"}
