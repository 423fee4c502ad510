---
- name: Lift the memlock limit, and list the drivers to load
  rackwright.cluster.config:
    name: infiniband
    files:
      - path: /etc/security/limits.d/91-rackwright-rdma.conf
        content: "{{ lookup('rackwright.cluster.template', 'infiniband/limits.conf.j2') }}"
      - path: /etc/modules-load.d/rackwright-infiniband.conf
        content: "{{ lookup('rackwright.cluster.template', 'infiniband/modules-load.conf.j2') }}"
      - path: /etc/systemd/system/rdma-ndd.service.d/rackwright.conf
        content: "{{ lookup('rackwright.cluster.template', 'infiniband/rdma-ndd.conf.j2') }}"

- name: Install the drivers and tools
  rackwright.cluster.packages:
    present: "{{ infiniband_stacks[infiniband_driver].present }}"
    hold: "{{ infiniband_stacks[infiniband_driver].hold | default([]) }}"
    replaces: "{{ ['*'] if infiniband_driver == 'doca-ofed' else [] }}"  # Preflight guards the stack that it replaces.
    versions: {doca-ofed: "{{ infiniband_ofed_version if infiniband_driver == 'doca-ofed' else '' }}"}
    reboot_reason: "{{ infiniband_stacks[infiniband_driver].reboot_reason | default(omit) }}"

- name: Describe the adapters, and point NCCL and UCX at the compute ports
  rackwright.cluster.hcas:
    host: "{{ infiniband_host }}"
    ports: "{{ infiniband_ports }}"
  register: infiniband_found

- name: Have each boot do the same
  rackwright.cluster.config:
    name: hcas
    files: >-
      {{ lookup('rackwright.cluster.node_code', '/usr/local/lib/rackwright/hcas',
                'ansible_collections.rackwright.cluster.plugins.module_utils.hcas')
         + infiniband_files }}
    service: rackwright-hcas.service
    on_change: restart
  vars:
    infiniband_files:
      - path: /etc/rackwright/hcas.json
        content: "{{ {'host': infiniband_host, 'ports': infiniband_ports} | to_nice_json }}\n"
      - path: /etc/systemd/system/rackwright-hcas.service
        content: "{{ lookup('rackwright.cluster.template', 'infiniband/hcas.service.j2') }}"

- name: Set up IPoIB
  rackwright.cluster.config:
    name: ipoib
    files:
      - path: /etc/systemd/network/05-rackwright-ipoib.network
        content: "{{ lookup('rackwright.cluster.template', 'infiniband/ipoib.network.j2') if infiniband_address else '' }}"
    service: "{{ 'systemd-networkd.service' if infiniband_address else omit }}"
    on_change: reload
    edits_wait_for_reboot: true
  when: infiniband_found.interface is not none
