---
DOCUMENTATION:
  name: kubernetes_join_plan
  short_description: Decide which node makes the cluster, and which nodes join
  description: A cluster is made only when every control plane has said that it is in none.
  positional: planes, absent, wanted
  options:
    _input: {description: Whether each host that answered has joined., type: dict}
    planes: {description: The control planes., type: list}
    absent: {description: Those in maintenance., type: list}
    wanted: {description: The hosts that the run is for., type: list}

EXAMPLES: |
  - name: Show the result
    ansible.builtin.debug:
      msg: "{{ {'mgmt01': true, 'gpu01': false} | rackwright.cluster.kubernetes_join_plan(['mgmt01'], [], ['mgmt01', 'gpu01']) }}"
