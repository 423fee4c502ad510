---
- name: Kubernetes
  hosts: layer_kubernetes
  gather_facts: false
  become: true
  tags: [kubernetes]
  pre_tasks:
    - name: Read the site's images and keys, once for all nodes  # noqa: run-once[task]
      ansible.builtin.set_fact:
        rackwright_images: "{{ lookup('rackwright.cluster.site', 'images') }}"
        rackwright_registry_password: "{{ lookup('rackwright.cluster.site', 'registry_password') }}"
        rackwright_kubernetes_secrets: "{{ lookup('rackwright.cluster.site', 'kubernetes_secrets') }}"
        rackwright_issuers: "{{ lookup('rackwright.cluster.users', 'issuers') }}"
        rackwright_homes: "{{ lookup('rackwright.cluster.users', 'other_homes') }}"
      run_once: true
      no_log: true
      tags: [always]  # As is the check of the roles' arguments, which reads these.
  roles:
    - role: rackwright.cluster.containerd
    - role: rackwright.cluster.pod_network
      when: pod_network_routed
    - role: rackwright.cluster.kubernetes
    - role: rackwright.cluster.pod_isolation
      when: pod_network_routed
