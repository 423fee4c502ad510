---
- name: Ingress proxy
  hosts: layer_door
  gather_facts: false
  become: true
  tags: [door]
  roles:
    - role: rackwright.cluster.door
      vars:
        door_ca_certificate: "{{ lookup('rackwright.cluster.site', 'ca_certificate') }}"
        door_ca_key: "{{ lookup('rackwright.cluster.users', 'door_ca_key') }}"
        door_own_certificate: "{{ lookup('rackwright.cluster.users', 'door_certificate') }}"
        door_registry_password: "{{ lookup('rackwright.cluster.site', 'registry_push_password') }}"
        door_seats: "{{ lookup('rackwright.cluster.users', 'seats') }}"
