---
- name: Draw a token for this run  # noqa: run-once[task]
  ansible.builtin.set_fact:
    kubernetes_token: "{{ query('ansible.builtin.password', '/dev/null', chars=['ascii_lowercase', 'digits'], length=22) | first }}"
  run_once: true
  no_log: true

- name: Make the cluster with kubeadm init
  rackwright.cluster.kubeadm:
    step: init
    config: "{{ kubernetes_init_config }}"
    node: "{{ kubernetes_node }}"
    identity: "{{ preflight_kubernetes_identity | default({}) }}"
    cluster: "{{ kubernetes_cluster }}"
    issuers: "{{ kubernetes_issuers }}"
    secrets: "{{ kubernetes_secrets }}"
  when: inventory_hostname == kubernetes_run.first

- name: Forget what the nodes were before, and let the token in for an hour  # noqa: run-once[task]
  rackwright.cluster.kubernetes_nodes:
    joining: "{{ kubernetes_run.joining | reject('eq', kubernetes_run.first) }}"
    held: "{{ [] if kubernetes_run.first else kubernetes_run.joining | reject('in', kubernetes_control_planes) }}"
    token: "{{ kubernetes_token }}"
  run_once: true
  delegate_to: "{{ kubernetes_run.delegate }}"

# etcd takes one new member at a time.
- name: Join the control planes
  rackwright.cluster.kubeadm:
    step: join
    config: "{{ kubernetes_join_config }}"
    node: "{{ kubernetes_node }}"
    identity: "{{ preflight_kubernetes_identity | default({}) }}"
    cluster: "{{ kubernetes_cluster }}"
    issuers: "{{ kubernetes_issuers }}"
    secrets: "{{ kubernetes_secrets }}"
    token: "{{ kubernetes_token }}"
  throttle: 1
  when: kubernetes_is_control_plane and inventory_hostname in kubernetes_run.joining and inventory_hostname != kubernetes_run.first

- name: Join the workers
  rackwright.cluster.kubeadm:
    step: join
    config: "{{ kubernetes_join_config }}"
    node: "{{ kubernetes_node }}"
    identity: "{{ preflight_kubernetes_identity | default({}) }}"
    cluster: "{{ kubernetes_cluster }}"
    secrets: {ca: "{{ kubernetes_secrets.ca | rackwright.cluster.certificate_of }}"}
    token: "{{ kubernetes_token }}"
  when: not kubernetes_is_control_plane and inventory_hostname in kubernetes_run.joining
