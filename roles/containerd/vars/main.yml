---
containerd_files:
  - {path: /usr/local/sbin/rackwright-runc, mode: "0755", content: "{{ lookup('rackwright.cluster.template', 'containerd/runc.j2') }}"}
  - path: /etc/containerd/config.toml
    content: "{{ lookup('rackwright.cluster.template', 'containerd/config.toml.j2') }}"
  - path: /etc/systemd/system/containerd.service.d/rackwright.conf
    content: "{{ lookup('rackwright.cluster.template', 'containerd/service.conf.j2') }}"
