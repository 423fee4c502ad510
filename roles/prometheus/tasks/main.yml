---
- name: Install Prometheus and Alertmanager
  rackwright.cluster.packages:
    present: "{{ prometheus_packages }}"

# The units keep the packages' names, so that they replace what the packages have started.
- name: Configure Alertmanager, and start it
  rackwright.cluster.config:
    name: alertmanager
    files:
      - path: "{{ prometheus_folder }}/alertmanager.yml"
        mode: "0600"
        owner: prometheus
        secret_content: "{{ lookup('rackwright.cluster.template', 'prometheus/alertmanager.yml.j2') }}"
      - path: /etc/systemd/system/prometheus-alertmanager.service
        content: "{{ lookup('rackwright.cluster.template', 'prometheus/alertmanager.service.j2') }}"
    verify: [amtool, check-config, "{{ prometheus_folder }}/alertmanager.yml"]
    command: [systemctl, daemon-reload]
    service: prometheus-alertmanager.service
    on_change: restart

- name: Configure the exporter that probes BMCs, switches and the appliance, and start it
  rackwright.cluster.config:
    name: blackbox
    files:
      - path: "{{ prometheus_folder }}/blackbox.yml"
        content: "{{ lookup('rackwright.cluster.template', 'prometheus/blackbox.yml.j2') }}"
      - path: /etc/systemd/system/prometheus-blackbox-exporter.service
        content: "{{ lookup('rackwright.cluster.template', 'prometheus/blackbox.service.j2') }}"
    verify: [prometheus-blackbox-exporter, --config.check, "--config.file={{ prometheus_folder }}/blackbox.yml"]
    command: [systemctl, daemon-reload]
    service: prometheus-blackbox-exporter.service
    on_change: restart

- name: Configure Prometheus, and start it
  rackwright.cluster.config:
    name: prometheus
    files:
      - path: "{{ prometheus_folder }}/minio.token"
        mode: "0600"
        owner: prometheus
        secret: true
        secret_content: "{{ prometheus_minio.token | default('') }}"
      - path: "{{ prometheus_folder }}/ca.crt"
        content: "{{ prometheus_minio.ca_certificate | default('') }}"
      - path: "{{ prometheus_folder }}/alerts.yml"
        content: "{{ lookup('rackwright.cluster.template', 'prometheus/alerts.yml.j2') }}"
      - path: "{{ prometheus_folder }}/more-rules.yml"
        content: "{{ {'groups': prometheus_more_rules} | to_nice_yaml }}"
      - path: "{{ prometheus_folder }}/prometheus.yml"
        content: "{{ lookup('rackwright.cluster.template', 'prometheus/prometheus.yml.j2') }}"
      - path: /etc/systemd/system/prometheus.service
        content: "{{ lookup('rackwright.cluster.template', 'prometheus/prometheus.service.j2') }}"
    verify: [promtool, check, config, "{{ prometheus_folder }}/prometheus.yml"]
    command: [systemctl, daemon-reload]
    service: prometheus.service
    on_change: restart

- name: Cordon nodes with hard faults
  rackwright.cluster.config:
    name: cordon
    files: "{{ prometheus_cordon_files + lookup('rackwright.cluster.node_code', '/usr/local/lib/rackwright/cordon', 'rackwright.node.watchers.cordon') }}"
    service: rackwright-cordon.service
    on_change: restart
  when: prometheus_kubernetes

- name: Drain Slurm's nodes with hard faults, and show its queue
  rackwright.cluster.config:
    name: drain
    files: "{{ prometheus_drain_files + lookup('rackwright.cluster.node_code', '/usr/local/lib/rackwright/drain', 'rackwright.node.watchers.drain') }}"
    command: [systemctl, daemon-reload]
    service: rackwright-drain.service
    on_change: restart
  when: inventory_hostname in prometheus_slurm_watchers
