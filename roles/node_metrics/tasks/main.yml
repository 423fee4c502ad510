---
- name: Watch the GPUs, the InfiniBand ports and Storage Scale
  rackwright.cluster.config:
    name: watch
    files: "{{ node_metrics_files + lookup('rackwright.cluster.node_code', '/usr/local/lib/rackwright/watch', 'rackwright.node.watchers.watch') }}"
    service: rackwright-watch.service
    on_change: restart

- name: Install the node exporter
  rackwright.cluster.packages:
    present: "{{ node_metrics_packages }}"

# The unit keeps the package's name, so that it replaces what the package has started.
- name: Configure the node exporter, and start it
  rackwright.cluster.config:
    name: node-exporter
    files:
      - path: /etc/systemd/system/prometheus-node-exporter.service
        content: "{{ lookup('rackwright.cluster.template', 'node_metrics/exporter.service.j2') }}"
    command: [systemctl, daemon-reload]
    service: prometheus-node-exporter.service
    on_change: restart
