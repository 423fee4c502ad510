---
prometheus_folder: /etc/rackwright/monitoring
# etcd gives its metrics on loopback only, so each Prometheus watches its own node's.
prometheus_etcd: "{{ {'etcd': {inventory_hostname: '127.0.0.1:2381'}} if prometheus_kubernetes else {} }}"
prometheus_settings:
  global: {scrape_interval: 15s, evaluation_interval: 15s}
  rule_files: ["{{ prometheus_folder }}/alerts.yml", "{{ prometheus_folder }}/more-rules.yml"]
  alerting: {alertmanagers: [{static_configs: [{targets: ["127.0.0.1:9093"]}]}]}
  scrape_configs: "{{ lookup('rackwright.cluster.monitoring', 'jobs', prometheus_targets | combine(prometheus_etcd), prometheus_folder, prometheus_labels) }}"
prometheus_alertmanager:
  route: {receiver: site, group_by: [alertname], group_wait: 15s}
  receivers: ["{{ prometheus_receiver | combine({'name': 'site'}) }}"]
prometheus_cordon_files:
  - {path: /etc/systemd/system/rackwright-cordon.service, content: "{{ lookup('ansible.builtin.template', 'cordon.service.j2') }}"}
