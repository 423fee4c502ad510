---
- name: Converge
  hosts: all
  gather_facts: false
  become: true
  vars:
    rackwright_site: "{{ playbook_dir }}/../../inventory/lab"
  roles:
    - role: rackwright.cluster.containerd
      vars:
        containerd_pause_image: "{{ lookup('rackwright.cluster.site', 'images').pause }}"
        containerd_mirror: http://10.77.0.1:8080
        containerd_mirrored: ["{{ containerd_pause_image | split('/') | first }}"]
        containerd_settings: {restrict_oom_score_adj: true}
    - role: rackwright.cluster.pod_network
      vars:
        pod_network_cidr: 10.80.0.0/16
        pod_network_subnet: 10.80.1.0/24
        pod_network_nodes: 10.77.0.0/24
        pod_network_address: 10.77.0.41
        pod_network_reflectors: [10.77.0.41]
    - role: rackwright.cluster.kubernetes
      vars:
        kubernetes_version: 1.34.3
        kubernetes_address: 10.77.0.49
        kubernetes_control_planes: {spare01: 10.77.0.41}
        kubernetes_node_address: 10.77.0.41
        kubernetes_pod_cidr: 10.80.0.0/16
        kubernetes_pod_subnet: 10.80.1.0/24
        kubernetes_service_cidr: 10.81.0.0/16
        kubernetes_labels: {scenario: alone}
        kubernetes_reserved_gib: 1
        kubernetes_proxy_settings: {conntrack.maxPerCore: 0}
        kubernetes_etcd_image: "{{ lookup('rackwright.cluster.site', 'images').etcd }}"
        kubernetes_secrets: "{{ lookup('rackwright.cluster.site', 'kubernetes_secrets') }}"
