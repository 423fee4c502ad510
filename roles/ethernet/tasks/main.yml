---
- name: Install netplan
  rackwright.cluster.packages:
    present: "{{ ethernet_packages }}"

- name: Configure the links, with commit-confirm
  rackwright.cluster.config:
    name: ethernet
    files:
      - path: /etc/netplan/60-rackwright.yaml
        mode: "0600"
        content: "{{ lookup('rackwright.cluster.template', 'ethernet/netplan.yaml.j2') }}"
      - path: /etc/cloud/cloud.cfg.d/99-rackwright-network.cfg
        content: "{{ lookup('rackwright.cluster.template', 'ethernet/cloud-init.cfg.j2') }}"
    # netplan merges all its files, so another one's address would stay on a port that joins a bond.
    set_aside: [/etc/netplan/*.yaml]
    verify: [netplan, generate]
    command: [/usr/bin/python3, -c, "{{ lookup('ansible.builtin.file', 'netplan_apply.py') }}"]
    confirm_seconds: "{{ ethernet_trial_seconds }}"
  register: ethernet_links

- name: Log in afresh to keep the new links, which the node otherwise undoes
  ansible.builtin.include_role:
    name: rackwright.cluster.confirm
  vars:
    confirm_name: ethernet
    confirm_seconds: "{{ ethernet_trial_seconds }}"
  when: ethernet_links.needs_confirm
