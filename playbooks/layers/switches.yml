---
- name: InfiniBand switches
  hosts: layer_switches
  gather_facts: false
  tags: [switches]
  roles:
    - role: rackwright.cluster.switches
      vars:
        switches_password: "{{ lookup('rackwright.cluster.site', 'switch_password') }}"
        # A switch's own subnet manager may be the only one. It goes off once this run has seen the site's own.
        switches_embedded_sm_off: >-
          {{ rackwright_fabric in groups.layer_subnet_manager | map('extract', hostvars, 'ansible_facts')
             | map(attribute='rackwright_served_fabrics', default=[]) | flatten }}
