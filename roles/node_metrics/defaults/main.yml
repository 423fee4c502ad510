---
node_metrics_gpus: 0
node_metrics_adapters: {}
node_metrics_fabrics: {}
node_metrics_mount: ""
node_metrics_scale: false
node_metrics_scale_rdma: false
node_metrics_packages: [prometheus-node-exporter]
