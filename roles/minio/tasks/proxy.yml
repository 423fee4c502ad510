---
- name: Configure the signature verifier, and start it
  rackwright.cluster.config:
    name: minio-verifier
    files:
      - path: "{{ minio_proxy_folder }}/minio_verifier.py"
        content: "{{ lookup('ansible.builtin.file', 'minio_verifier.py', rstrip=false) }}"
      - path: /etc/systemd/system/minio-verifier.service
        content: "{{ lookup('rackwright.cluster.template', 'minio/verifier.service.j2') }}"
    service: minio-verifier.service
    on_change: restart

- name: Link the key to where HAProxy looks for it
  ansible.builtin.file:
    path: "{{ minio_certs_folder }}/public.crt.key"
    src: private.key
    state: link
    follow: false
    force: true

# A reload breaks no request. The first start takes over the port of a running MinIO, and leaves its connections open.
- name: Configure the proxy, and start it
  rackwright.cluster.config:
    name: minio-proxy
    files:
      - path: "{{ minio_proxy_folder }}/verify.lua"
        content: "{{ lookup('ansible.builtin.file', 'verify.lua', rstrip=false) }}"
      - path: "{{ minio_proxy_folder }}/haproxy.cfg"
        content: "{{ lookup('rackwright.cluster.template', 'minio/proxy.cfg.j2') }}"
      - path: /etc/systemd/system/minio-proxy.service
        content: "{{ lookup('rackwright.cluster.template', 'minio/proxy.service.j2') }}"
    verify: [/usr/sbin/haproxy, -c, -f, "{{ minio_proxy_folder }}/haproxy.cfg"]
    service: minio-proxy.service
    on_change: reload
