---
- name: Grant access, and lay out filesets, policy and exports
  rackwright.cluster.scale:
    stage: owner
    wanted:
      owner: "{{ scale_owner_layout }}"
      client: "{{ scale_owner_client }}"
      key: "{{ scale_owner_client_key }}"
      uids: "{{ scale_owner_uids }}"
      takeover: "{{ scale_owner_takeover }}"
    secrets: "{{ scale_owner_secrets }}"
