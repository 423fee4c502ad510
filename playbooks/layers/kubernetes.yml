---
- name: Kubernetes
  hosts: layer_kubernetes
  gather_facts: false
  become: true
  tags: [kubernetes]
  pre_tasks:
    - name: Read the site's images and keys, once for all nodes  # noqa: run-once[task]
      ansible.builtin.set_fact:
        site_images: "{{ lookup('rackwright.cluster.site', 'images') }}"
        site_registry_password: "{{ lookup('rackwright.cluster.site', 'registry_password') }}"
        site_kubernetes_secrets: "{{ lookup('rackwright.cluster.site', 'kubernetes_secrets') }}"
        site_issuers: "{{ lookup('rackwright.cluster.users', 'issuers') }}"
        site_homes: "{{ lookup('rackwright.cluster.users', 'other_homes') }}"
      run_once: true
      no_log: true
      tags: [always]  # As is the check of the roles' arguments, which reads these.
  roles:
    - role: rackwright.cluster.containerd
      vars:
        containerd_pause_image: "{{ site_images.pause }}"
        containerd_mirrored: "{{ site_images.values() | map('split', '/') | map('first') | unique }}"
        containerd_registry_password: "{{ site_registry_password }}"
    - role: rackwright.cluster.pod_network
      when: pod_network_routed
    - role: rackwright.cluster.kubernetes
      vars:
        kubernetes_etcd_image: "{{ site_images.etcd }}"
        kubernetes_secrets: "{{ site_kubernetes_secrets }}"
        kubernetes_issuers: "{{ site_issuers }}"
        kubernetes_homes: "{{ site_homes }}"
    - role: rackwright.cluster.pod_isolation
      vars:
        pod_isolation_control_plane: "{{ kubernetes_run.lead | default(inventory_hostname) }}"  # --tags may skip the role above.
      when: pod_network_routed
