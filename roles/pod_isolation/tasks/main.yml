---
# Pulumi comes too late for this: without it, no pod could be reached.
- name: Let the nodes see which team each pod belongs to  # noqa: run-once[task]
  rackwright.cluster.kubectl_apply:
    objects: "{{ pod_isolation_rights }}"
  run_once: true
  delegate_to: "{{ pod_isolation_control_plane }}"

- name: Keep the teams' pods apart
  rackwright.cluster.config:
    name: isolation
    files: >-
      {{ pod_isolation_files
         + lookup('rackwright.cluster.node_code', '/usr/local/lib/rackwright/isolation', 'rackwright.node.pods.isolation') }}
    service: rackwright-isolation.service
    on_change: restart
