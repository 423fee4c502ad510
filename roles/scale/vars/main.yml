---
scale_notice: "# Written by Rackwright. The next converge undoes any edit."
scale_node_files:
  - path: /etc/profile.d/rackwright-scale.sh
    content: "{{ lookup('rackwright.cluster.template', 'scale/profile.sh.j2') }}"
  - path: /etc/systemd/system/kubelet.service.d/rackwright-scale.conf
    content: "{{ lookup('rackwright.cluster.template', 'scale/kubelet.conf.j2') if scale_holds_kubelet else '' }}"
scale_admin_files:
  - {path: /etc/rackwright/scale/id_ed25519, mode: "0600", secret_content: "{{ scale_ssh_key }}"}
  - {path: /etc/rackwright/scale/known_hosts, content: "{{ scale_known_hosts }}"}
  - {path: /etc/ssh/ssh_config.d/rackwright-scale.conf, content: "{{ lookup('rackwright.cluster.template', 'scale/ssh.conf.j2') }}"}
scale_no_admin_files:
  - {path: /etc/rackwright/scale/id_ed25519, secret: true}
  - {path: /etc/rackwright/scale/known_hosts}
  - {path: /etc/ssh/ssh_config.d/rackwright-scale.conf}

scale_blank: >-
  {{ ansible_play_hosts | map('extract', hostvars) | rejectattr('scale_node.member') | map(attribute='inventory_hostname') }}
scale_living_admins: "{{ scale_admins | reject('in', ansible_play_hosts_all | difference(ansible_play_hosts)) }}"
# The admin node that runs the cluster's commands: one that is in the cluster already, if any is.
scale_lead: "{{ (scale_living_admins | reject('in', scale_blank) + scale_living_admins + scale_admins) | first }}"
