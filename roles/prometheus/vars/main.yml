---
prometheus_folder: /etc/rackwright/monitoring
# etcd gives its metrics on loopback only, so each Prometheus watches its own node's.
prometheus_etcd: "{{ {'etcd': {inventory_hostname: '127.0.0.1:2381'}} if prometheus_kubernetes else {} }}"
prometheus_cordon_files:
  - {path: /etc/systemd/system/rackwright-cordon.service, content: "{{ lookup('rackwright.cluster.template', 'prometheus/cordon.service.j2') }}"}
prometheus_drain_files:
  - {path: /etc/systemd/system/rackwright-drain.service, content: "{{ lookup('rackwright.cluster.template', 'prometheus/drain.service.j2') }}"}
