---
- name: Watch the GPUs, the InfiniBand ports and Storage Scale
  rackwright_config:
    name: watch
    files: "{{ node_metrics_files + lookup('rackwright_sources', '/usr/local/lib/rackwright/watch', 'rackwright.node.watchers.watch') }}"
    service: rackwright-watch.service
    on_change: restart

- name: Install the node exporter
  rackwright_packages:
    present: "{{ node_metrics_packages }}"

# The unit keeps the package's name, so that it replaces what the package has started.
- name: Configure the node exporter, and start it
  rackwright_config:
    name: node-exporter
    files:
      - path: /etc/systemd/system/prometheus-node-exporter.service
        content: "{{ lookup('ansible.builtin.template', 'exporter.service.j2') }}"
    command: [systemctl, daemon-reload]
    service: prometheus-node-exporter.service
    on_change: restart
