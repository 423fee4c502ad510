---
- name: Storage Scale clients
  hosts: layer_storage
  gather_facts: false
  become: true
  tags: [storage]
  roles:
    - role: rackwright.cluster.scale
      vars:
        scale_cluster: "{{ lookup('rackwright.cluster.storage', 'cluster') }}"
        scale_ssh_key: "{{ lookup('rackwright.cluster.site', 'scale_ssh_key') }}"
        scale_ssh_public_key: "{{ lookup('rackwright.cluster.storage', 'ssh_public_key') }}"
        scale_known_hosts: "{{ lookup('rackwright.cluster.storage', 'known_hosts') }}"

- name: Storage Scale owner
  hosts: role_scale_owner
  gather_facts: false
  tags: [storage]
  roles:
    - role: rackwright.cluster.scale_owner
      vars:
        scale_owner_uids: "{{ lookup('rackwright.cluster.users', 'uids') }}"
        scale_owner_secrets: "{{ lookup('rackwright.cluster.storage', 'owner_secrets') }}"
        scale_owner_client_key: >-
          {{ groups.layer_storage | map('extract', hostvars, 'ansible_facts') | map(attribute='rackwright_scale_key', default={})
             | select | first | default({}) }}

- name: Storage Scale mount
  hosts: layer_storage
  gather_facts: false
  become: true
  tags: [storage]
  tasks:
    - name: Mount the file system
      ansible.builtin.import_role:
        name: rackwright.cluster.scale
        tasks_from: mount
      vars:
        scale_homes: "{{ lookup('rackwright.cluster.users', 'homes_in_fileset') }}"
        scale_remote_key: >-
          {{ hostvars['scale-owner'].ansible_facts.rackwright_scale_key | default(lookup('rackwright.cluster.storage', 'owner_key')) }}
