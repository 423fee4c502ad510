---
- name: Install BIRD and the CNI plugins
  rackwright.cluster.packages:
    present: "{{ pod_network_packages }}"

- name: Announce the node's pod subnet, and learn the others
  rackwright.cluster.config:
    name: bird
    files:
      - {path: /etc/bird/bird.conf, content: "{{ lookup('rackwright.cluster.template', 'pod_network/bird.conf.j2') }}"}
    verify: [bird, -p, -c, /etc/bird/bird.conf]
    service: bird.service
    on_change: reload

- name: Give pods their addresses, and a way out
  rackwright.cluster.config:
    name: pod-network
    files:
      - {path: /etc/cni/net.d/10-rackwright.conflist, content: "{{ lookup('rackwright.cluster.template', 'pod_network/cni.json.j2') }}"}
      - {path: /etc/rackwright/pods.nft, content: "{{ lookup('rackwright.cluster.template', 'pod_network/pods.nft.j2') }}"}
      - {path: /etc/systemd/system/rackwright-pods.service, content: "{{ lookup('rackwright.cluster.template', 'pod_network/pods.service.j2') }}"}
    service: rackwright-pods.service
    on_change: restart
