---
- name: Share the API's address
  rackwright.cluster.config:
    name: keepalived
    files:
      - {path: /etc/keepalived/keepalived.conf, content: "{{ lookup('rackwright.cluster.template', 'kubernetes/keepalived.conf.j2') }}"}
    service: keepalived.service
    on_change: reload

- name: Write the files that the site's options for the API server name
  rackwright.cluster.config:
    name: api-server-files
    files: "{{ kubernetes_api_server_files }}"
  when: kubernetes_api_server_files | length > 0

- name: Renew the certificates before they expire
  rackwright.cluster.config:
    name: kubernetes-renewal
    files:
      - {path: /etc/systemd/system/rackwright-renew.service, content: "{{ lookup('rackwright.cluster.template', 'kubernetes/renew.service.j2') }}"}
      - {path: /etc/systemd/system/rackwright-renew.timer, content: "{{ lookup('rackwright.cluster.template', 'kubernetes/renew.timer.j2') }}"}
    command: [systemctl, daemon-reload]
    service: rackwright-renew.timer
    on_change: restart
