---
- name: Refuse an M_Key that OpenSM would take for none
  ansible.builtin.assert:
    that: subnet_manager_m_key is regex('^(?!0+$)[0-9a-fA-F]{16}$')
    fail_msg: The secret infiniband_m_key must be 16 hexadecimal digits, and not zero.
    quiet: true

# Installing the package would start it on every port, with no settings and beside whatever runs already.
- name: Keep the packaged service from starting
  rackwright.cluster.config:
    name: opensm-packaged
    files:
      - path: /etc/systemd/system/opensm.service.d/rackwright.conf
        content: "{{ lookup('rackwright.cluster.template', 'subnet_manager/packaged-service.conf.j2') }}"
      - path: /etc/systemd/system/opensmd.service.d/rackwright.conf
        content: "{{ lookup('rackwright.cluster.template', 'subnet_manager/packaged-service.conf.j2') }}"
    command: [systemctl, daemon-reload]

- name: Install OpenSM and the diagnostics
  rackwright.cluster.packages:
    present: "{{ subnet_manager_packages }}"

- name: Discover the GUIDs, and refuse a foreign subnet manager or an OpenSM that is too old
  rackwright.cluster.opensm_files:
    fabrics: "{{ subnet_manager_fabrics }}"
    site: "{{ subnet_manager_site }}"
    peers: "{{ subnet_manager_peers }}"
    takeover: "{{ subnet_manager_takeover }}"
    partitions: "{{ subnet_manager_partitions }}"
    ipoib_mtu: "{{ subnet_manager_ipoib_mtu }}"
  register: subnet_manager_found

- name: Stop the packaged service that is taken over
  ansible.builtin.systemd_service:
    name: "{{ item }}"
    state: stopped
  loop: "{{ subnet_manager_found.other_units }}"

- name: Configure OpenSM, and start it if it is not running
  rackwright.cluster.config:
    name: opensm-{{ item.name }}
    files:
      - path: /etc/opensm/{{ item.name }}/opensm.conf
        mode: "0600"
        secret_content: "{{ lookup('rackwright.cluster.template', 'subnet_manager/opensm.conf.j2') }}"
      - path: /etc/opensm/{{ item.name }}/roots.conf
        content: "{{ lookup('rackwright.cluster.template', 'subnet_manager/roots.conf.j2') }}"
      - path: /etc/opensm/{{ item.name }}/compute-nodes.conf
        content: "{{ lookup('rackwright.cluster.template', 'subnet_manager/compute-nodes.conf.j2') }}"
      - path: /etc/opensm/{{ item.name }}/partitions.conf
        content: "{{ lookup('rackwright.cluster.template', 'subnet_manager/partitions.conf.j2') }}"
      - path: /etc/systemd/system/rackwright-opensm@.service
        content: "{{ lookup('rackwright.cluster.template', 'subnet_manager/opensm.service.j2') }}"
    service: rackwright-opensm@{{ item.name }}.service
    on_change: pending
  loop: "{{ subnet_manager_found.fabrics }}"
  loop_control:
    label: "{{ item.name }}"

- name: Remember the GUIDs, for the devices that are off at a later converge
  rackwright.cluster.config:
    name: opensm-guids
    files:
      - path: /etc/opensm/{{ item.name }}/guids.json
        content: "{{ item.guids_json }}"
  loop: "{{ subnet_manager_found.fabrics }}"
  loop_control:
    label: "{{ item.name }}"
