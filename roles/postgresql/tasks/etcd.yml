---
# It is not Kubernetes' etcd, to which a client's certificate gives full control of the cluster. Nor is it the
# distribution's, whose package takes Kubernetes' port and folder.
- name: Install etcd
  ansible.builtin.copy:
    src: "{{ postgresql_etcd }}"
    dest: /usr/local/bin/rackwright-etcd
    owner: root
    group: root
    mode: "0755"

- name: Configure etcd
  rackwright.cluster.config:
    name: patroni-etcd
    files:
      - {path: "{{ postgresql_folder }}/members-ca.crt", content: "{{ postgresql_members_ca | rackwright.cluster.certificate_of }}"}
      - {path: /etc/systemd/system/rackwright-etcd.service, content: "{{ lookup('rackwright.cluster.template', 'postgresql/etcd.service.j2') }}"}
    command: [sh, -c, systemctl daemon-reload && systemctl try-restart rackwright-etcd]
  throttle: 1

- name: Start a new etcd cluster
  rackwright.cluster.etcd_member: &postgresql_member
    name: "{{ inventory_hostname }}"
    members: "{{ postgresql_members }}"
    port: "{{ postgresql_etcd_port }}"
    peer_port: "{{ postgresql_etcd_peer_port }}"
    is_first: "{{ inventory_hostname == postgresql_first_primary }}"
  when: inventory_hostname == postgresql_first_primary

- name: Keep the members running
  ansible.builtin.systemd_service:
    name: rackwright-etcd
    state: started
    enabled: true
  when: postgresql_found.in_etcd

- name: Join the etcd cluster, which takes one new member at a time
  rackwright.cluster.etcd_member: *postgresql_member
  throttle: 1
  when: inventory_hostname != postgresql_first_primary and not postgresql_found.in_etcd
