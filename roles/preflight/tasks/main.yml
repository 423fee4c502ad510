---
- name: Refuse a node that must not be converged
  rackwright.cluster.preflight:
    layers: "{{ preflight_layers }}"
    takeover: "{{ preflight_takeover }}"
    ports: "{{ preflight_ports }}"
    infiniband_driver: "{{ infiniband_driver | default(omit) }}"
    gpu_kernel: "{{ gpu_kernel | default(omit) }}"
    gpu_limits: "{{ preflight_gpu_limits | default(omit) }}"
    scale_limits: "{{ preflight_scale_limits | default(omit) }}"
    minio_drives: "{{ preflight_minio_drives | default(omit) }}"
    minio_mount: "{{ minio_mount | default(omit) }}"
    kubernetes_identity: "{{ preflight_kubernetes_identity | default(omit) }}"
    scheduler: "{{ preflight_scheduler | default(omit) }}"
