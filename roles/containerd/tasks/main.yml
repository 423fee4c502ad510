---
- name: Install containerd
  rackwright.cluster.packages:
    present: "{{ containerd_packages }}"
    # Docker's own build, as on DGX OS, conflicts with the distribution's. CDI came in 1.7.
    substitutes:
      containerd.io: {provides: [containerd, runc], version: "1.7"}
    hold: "{{ containerd_packages + ['containerd.io'] }}"

# Containers keep running through its restart.
- name: Configure containerd
  rackwright.cluster.config:
    name: containerd
    files: >-
      {{ lookup('rackwright.cluster.node_code', '/usr/local/lib/rackwright/runc', 'rackwright.node.pods.runc')
         + containerd_files
         + lookup('rackwright.cluster.template', 'containerd/registries.yml.j2') | from_yaml | default([], true) }}
    service: containerd.service
    on_change: restart
