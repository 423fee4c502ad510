---
kubernetes_is_control_plane: "{{ inventory_hostname in kubernetes_control_planes }}"
kubernetes_programs: [kubelet, kubeadm]
kubernetes_node:
  name: "{{ inventory_hostname }}"
  address: "{{ kubernetes_node_address }}"
  control_plane: "{{ kubernetes_is_control_plane }}"
  labels: "{{ kubernetes_labels }}"
  pod_subnet: "{{ kubernetes_pod_subnet }}"
kubernetes_cluster:
  version: "{{ kubernetes_version }}"
  address: "{{ kubernetes_address }}"
kubernetes_init_config: "{{ lookup('rackwright.cluster.template', 'kubernetes/kubeadm-init.yml.j2') | from_yaml_all | list }}"
kubernetes_join_config: "{{ lookup('rackwright.cluster.template', 'kubernetes/kubeadm-join.yml.j2') | from_yaml_all | list }}"
kubernetes_kubelet:
  apiVersion: kubelet.config.k8s.io/v1beta1
  kind: KubeletConfiguration
  failSwapOn: false  # Pods get none of it.
  systemReserved: {memory: "{{ kubernetes_reserved_gib }}Gi"}
  mergeDefaultEvictionSettings: true
  serializeImagePulls: false
  tlsCertFile: /etc/rackwright/kubernetes/kubelet-server.crt
  tlsPrivateKeyFile: /etc/rackwright/kubernetes/kubelet-server.key
