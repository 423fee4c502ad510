---
blob_cache_metrics_files:
  - path: /etc/systemd/system/rackwright-blob-cache-metrics.service
    content: "{{ lookup('rackwright.cluster.template', 'blob_cache/metrics.service.j2') }}"
