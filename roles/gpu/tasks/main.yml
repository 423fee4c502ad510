---
- name: Keep nouveau from loading
  rackwright.cluster.config:
    name: nouveau
    files:
      - path: /etc/modprobe.d/rackwright-gpu.conf
        content: "{{ lookup('rackwright.cluster.template', 'gpu/modprobe.conf.j2') }}"
    command: [update-initramfs, -u, -k, all]

- name: Set the package source, and what each boot does
  rackwright.cluster.config:
    name: gpu
    files: >-
      {{ lookup('rackwright.cluster.node_code', '/usr/local/lib/rackwright/gpus',
                'ansible_collections.rackwright.cluster.plugins.module_utils.gpus')
         + gpu_files }}
  vars:
    gpu_files:
      - path: "{{ gpu_key_file }}"
        content: "{{ gpu_repository.key | default('') }}"
      - path: /etc/apt/sources.list.d/rackwright-nvidia.sources
        content: "{{ lookup('rackwright.cluster.template', 'gpu/nvidia.sources.j2') if gpu_repository else '' }}"
      - path: /etc/modules-load.d/rackwright-gpu.conf
        content: "{{ lookup('rackwright.cluster.template', 'gpu/modules-load.conf.j2') }}"
      - path: /etc/rackwright/gpus.json
        content: "{{ gpu_settings | to_nice_json }}\n"
      - path: /etc/systemd/system/rackwright-gpus.service
        content: "{{ lookup('rackwright.cluster.template', 'gpu/gpus.service.j2') }}"

- name: Install the driver and its tools, or get another driver ready for the next boot
  rackwright.cluster.gpu_driver:
    version: "{{ gpu_driver_version }}"
    modules: "{{ gpu_modules }}"
    source: "{{ gpu_source }}"
    architecture: "{{ gpu_architecture }}"
    kernel: "{{ gpu_kernel }}"
    load: "{{ gpu_load }}"
    nvswitch: "{{ gpu_nvswitch }}"
    container_toolkit: "{{ gpu_container_toolkit }}"
    dcgm: "{{ gpu_dcgm }}"
    exporter: "{{ gpu_exporter }}"
    also: "{{ gpu_packages }}"

- name: Bring the GPUs into service
  rackwright.cluster.gpu_setup:
    load: "{{ gpu_load }}"
    kernel: "{{ gpu_kernel }}"
    services: "{{ gpu_services }}"
    clients: "{{ gpu_clients }}"
    acs_off: "{{ gpu_settings.acs_off }}"
    mig: "{{ gpu_settings.mig }}"
    cdi: "{{ gpu_settings.cdi }}"
