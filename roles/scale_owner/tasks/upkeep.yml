---
- name: Take and expire snapshots, and move cold files
  rackwright.cluster.scale:
    stage: upkeep
    wanted:
      owner: "{{ scale_owner_layout }}"
      client: "{{ scale_owner_client }}"
      migrate: "{{ scale_owner_migrate | bool }}"
