---
containerd_files:
  - {path: /usr/local/sbin/rackwright-runc, mode: "0755", content: "{{ lookup('ansible.builtin.template', 'runc.j2') }}"}
  - path: /etc/containerd/config.toml
    content: "{{ lookup('ansible.builtin.template', 'config.toml.j2') }}"
  - path: /etc/systemd/system/containerd.service.d/rackwright.conf
    content: |
      # Written by Rackwright. Containers inherit this limit, and with the default NCCL falls back to TCP.
      [Service]
      LimitMEMLOCK=infinity
