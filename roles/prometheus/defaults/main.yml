---
prometheus_peers: []
prometheus_minio: {}
prometheus_retention_days: 30
prometheus_retention_gib: 50
prometheus_manual_url: docs
prometheus_receiver: {}
prometheus_more_rules: []
prometheus_kubernetes: false
prometheus_cordon_limit: 0
prometheus_slurm_watchers: []
prometheus_drain_limit: 0
prometheus_repairs: false
prometheus_packages: [prometheus, prometheus-alertmanager, prometheus-blackbox-exporter]
prometheus_labels: {}
