---
- name: Find the adapters, and record a reboot if a name must change
  rackwright.cluster.rdma_names:
    adapters: "{{ rdma_names_adapters }}"
    reserved: "{{ rdma_names_reserved }}"
  register: rdma_names_found

# The service renames only adapters that the kernel has just added, so a restart renames none.
- name: Have each adapter named when the kernel adds it
  rackwright.cluster.config:
    name: rdma-names-service
    files: >-
      {{ lookup('rackwright.cluster.node_code', '/usr/local/lib/rackwright/rdma-names',
                'ansible_collections.rackwright.cluster.plugins.module_utils.renaming')
         + rdma_names_files }}
    service: rackwright-rdma-names.service
    on_change: restart
  vars:
    rdma_names_files:
      - path: /etc/rackwright/rdma-names.json
        content: "{{ rdma_names_found.settings | to_nice_json }}\n"
      - path: /etc/systemd/system/rackwright-rdma-names.service
        content: "{{ lookup('rackwright.cluster.template', 'rdma_names/names.service.j2') }}"
      - path: /etc/udev/rules.d/59-rackwright-rdma-names.rules
        content: "{{ lookup('rackwright.cluster.template', 'rdma_names/names.rules.j2') }}"
