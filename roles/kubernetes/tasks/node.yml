---
- name: Install what the kubelet calls
  rackwright.cluster.packages:
    present: "{{ kubernetes_node_packages + (kubernetes_control_packages if kubernetes_is_control_plane else []) }}"

- name: Set up the pod firewall
  rackwright.cluster.config:
    name: fences
    files:
      - {path: /etc/rackwright/fences.nft, content: "{{ lookup('rackwright.cluster.template', 'kubernetes/fences.nft.j2') }}"}
      - {path: /etc/systemd/system/rackwright-fences.service, content: "{{ lookup('rackwright.cluster.template', 'kubernetes/fences.service.j2') }}"}
    service: rackwright-fences.service
    on_change: restart

- name: Install the programs
  ansible.builtin.copy:
    src: >-
      {{ lookup('rackwright.cluster.kubernetes_program', item, version=kubernetes_version, checksums=kubernetes_checksums,
                mirror=kubernetes_mirror, conda_mirror=kubernetes_conda_mirror) }}
    dest: /usr/local/bin/{{ item }}{{ '-' ~ kubernetes_version if item in kubernetes_programs else '' }}
    owner: root
    group: root
    mode: "0755"
  loop: "{{ kubernetes_programs + (['kubectl'] if kubernetes_is_control_plane else []) }}"

- name: Give the kubelet a certificate that the API server can verify
  rackwright.cluster.certificate:
    path: "{{ kubernetes_kubelet.tlsCertFile }}"
    key_path: "{{ kubernetes_kubelet.tlsPrivateKeyFile }}"
    names: ["{{ inventory_hostname }}", "{{ kubernetes_node_address }}"]
    ca_certificate: "{{ kubernetes_secrets.ca | rackwright.cluster.certificate_of }}"
    ca_key: "{{ kubernetes_secrets.ca }}"

# Pods keep running through its restart. It reads a renewed certificate by itself.
- name: Configure the kubelet
  rackwright.cluster.config:
    name: kubelet
    files:
      - path: /etc/systemd/system/kubelet.service
        content: "{{ lookup('rackwright.cluster.template', 'kubernetes/kubelet.service.j2') }}"
      - path: /etc/rackwright/kubernetes/kubelet/site.conf
        content: "{{ lookup('rackwright.cluster.template', 'kubernetes/kubelet.conf.j2') }}"
    command: [sh, -c, systemctl daemon-reload && systemctl try-restart --no-block kubelet]

- name: See whether the node has joined, and if so keep its kubelet running
  rackwright.cluster.kubeadm:
    step: keep
    version: "{{ kubernetes_version }}"
    node: "{{ kubernetes_node }}"
    identity: "{{ preflight_kubernetes_identity | default({}) }}"
    issuers: "{{ kubernetes_issuers }}"
  register: kubernetes_state
