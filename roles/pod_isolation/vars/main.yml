---
pod_isolation_settings:
  cidr: "{{ pod_isolation_cidr }}"
  subnet: "{{ pod_isolation_subnet }}"
  proxies: "{{ pod_isolation_proxies }}"
pod_isolation_files:
  - {path: /etc/rackwright/isolation.json, content: "{{ pod_isolation_settings | to_nice_json }}\n"}
  - {path: /etc/systemd/system/rackwright-isolation.service, content: "{{ lookup('rackwright.cluster.template', 'pod_isolation/isolation.service.j2') }}"}
pod_isolation_rights:
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRole
    metadata: {name: rackwright-isolation}
    rules: [{apiGroups: [""], resources: [namespaces, pods], verbs: [list, watch]}]
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRoleBinding
    metadata: {name: rackwright-isolation}
    roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: rackwright-isolation}
    subjects: [{apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:nodes"}]
