---
- name: The repair service's login
  hosts: layer_repair
  gather_facts: false
  become: true
  tags: [repair]
  tasks:
    - name: Make its account
      ansible.builtin.import_role:
        name: rackwright.cluster.repair
        tasks_from: login

- name: The repair service
  hosts: layer_repair:&role_management
  gather_facts: false
  become: true
  tags: [repair]
  roles:
    - role: rackwright.cluster.repair

# A layer that is off is otherwise left as it is, but this one would go on power-cycling servers.
- name: No repair service
  hosts: layer_postgresql:layer_monitoring:&role_management:!layer_repair
  gather_facts: false
  become: true
  tags: [repair]
  tasks:
    - name: Stop it
      ansible.builtin.import_role:
        name: rackwright.cluster.repair
        tasks_from: "off"
