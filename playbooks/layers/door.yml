---
- name: Ingress proxy
  hosts: layer_door
  gather_facts: false
  become: true
  tags: [door]
  roles:
    - role: door
      vars:
        door_ca_certificate: "{{ lookup('rackwright_site', 'ca_certificate') }}"
        door_ca_key: "{{ lookup('rackwright_people', 'door_ca_key') }}"
        door_own_certificate: "{{ lookup('rackwright_people', 'door_certificate') }}"
        door_registry_password: "{{ lookup('rackwright_site', 'registry_push_password') }}"
        door_seats: "{{ lookup('rackwright_people', 'seats') }}"
