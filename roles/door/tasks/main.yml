---
- name: Install HAProxy
  rackwright.cluster.packages:
    present: "{{ door_packages }}"

- name: Give the door a certificate
  rackwright.cluster.certificate:
    path: /etc/rackwright/door/site.crt
    key_path: /etc/rackwright/door/site.crt.key
    names: "{{ door_names.values() | list }}"
    ca_certificate: "{{ door_ca_certificate }}"
    ca_key: "{{ door_ca_key }}"
  register: door_certificate
  when: door_own_certificate | length == 0

# A reload breaks no request. The unit is our own, which leaves any other HAProxy of the node alone.
- name: Configure the door, and open it
  rackwright.cluster.config:
    name: door
    files:
      - {path: /etc/rackwright/door/own.pem, mode: "0600", secret: true, secret_content: "{{ door_own_certificate }}"}
      - {path: /etc/rackwright/door/ca.crt, content: "{{ door_ca_certificate }}"}
      - {path: /etc/rackwright/door/certificates.list, content: "{{ lookup('rackwright.cluster.template', 'door/certificates.list.j2') }}"}
      - {path: /etc/rackwright/door/teams.map, content: "{{ lookup('rackwright.cluster.template', 'door/teams.map.j2') }}"}
      - {path: /etc/rackwright/door/owners.map, content: "{{ lookup('rackwright.cluster.template', 'door/owners.map.j2') }}"}
      - path: /etc/rackwright/door/registry.map
        mode: "0600"
        secret_content: "login {{ ('rackwright:' ~ door_registry_password) | b64encode }}\n"
      - {path: /etc/rackwright/door/haproxy.cfg, content: "{{ lookup('rackwright.cluster.template', 'door/haproxy.cfg.j2') }}"}
      - {path: /etc/systemd/system/rackwright-door.service, content: "{{ lookup('rackwright.cluster.template', 'door/door.service.j2') }}"}
    verify: [/usr/sbin/haproxy, -c, -f, /etc/rackwright/door/haproxy.cfg]
    service: rackwright-door.service
    on_change: reload
