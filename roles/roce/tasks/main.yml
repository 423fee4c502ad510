---
- name: Install the RDMA libraries and tools
  rackwright.cluster.packages:
    present: "{{ roce_packages }}"

- name: Set flow control, and point NCCL and UCX at the rails
  rackwright.cluster.roce:
    rails: "{{ roce_rails }}"
    traffic_class: "{{ roce_traffic_class }}"
    pfc: "{{ roce_pfc }}"
    routed: "{{ roce_routed }}"

- name: Have each boot do the same, keep ARP to each rail, and lift the memlock limit
  rackwright.cluster.config:
    name: roce
    files: >-
      {{ lookup('rackwright.cluster.node_code', '/usr/local/lib/rackwright/roce',
                'ansible_collections.rackwright.cluster.plugins.module_utils.rails')
         + roce_files }}
    service: rackwright-roce.service
    on_change: reload
  vars:
    roce_files:
      - path: /etc/rackwright/roce.json
        content: "{{ roce_settings | to_nice_json }}\n"
      - path: /etc/systemd/system/rackwright-roce.service
        content: "{{ lookup('rackwright.cluster.template', 'roce/roce.service.j2') }}"
      - path: /etc/sysctl.d/90-rackwright-roce.conf
        content: "{{ lookup('rackwright.cluster.template', 'roce/sysctl.conf.j2') }}"
      - path: /etc/security/limits.d/91-rackwright-roce.conf
        content: "{{ lookup('rackwright.cluster.template', 'roce/limits.conf.j2') }}"

- name: Give each rail its address, MTU and routing table
  rackwright.cluster.config:
    name: roce-rails
    files: "{{ lookup('rackwright.cluster.template', 'roce/networks.yml.j2') | from_yaml }}"
    set_aside: [/etc/systemd/network/05-rackwright-rail*.network]
    service: systemd-networkd.service
    on_change: reload
    edits_wait_for_reboot: true
