---
- name: Refuse a fabric that has a foreign subnet manager
  rackwright.cluster.opensm_files:
    fabrics: "{{ subnet_manager_fabrics }}"
    site: "{{ subnet_manager_site }}"
    peers: "{{ subnet_manager_peers }}"
    takeover: "{{ subnet_manager_takeover }}"
    refuse_only: true
