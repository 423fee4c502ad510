---
- name: Share the API's address
  rackwright.cluster.config:
    name: keepalived
    files:
      - {path: /etc/keepalived/keepalived.conf, content: "{{ lookup('ansible.builtin.template', 'keepalived.conf.j2') }}"}
    service: keepalived.service
    on_change: reload

- name: Renew the certificates before they expire
  rackwright.cluster.config:
    name: kubernetes-renewal
    files:
      - {path: /etc/systemd/system/rackwright-renew.service, content: "{{ lookup('ansible.builtin.template', 'renew.service.j2') }}"}
      - {path: /etc/systemd/system/rackwright-renew.timer, content: "{{ lookup('ansible.builtin.template', 'renew.timer.j2') }}"}
    command: [systemctl, daemon-reload]
    service: rackwright-renew.timer
    on_change: restart
