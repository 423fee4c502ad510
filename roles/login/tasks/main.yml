---
- name: Limit each user's processor time, memory and processes
  rackwright.cluster.config:
    name: login
    files:
      - {path: /etc/systemd/system/user-.slice.d/50-rackwright.conf, content: "{{ lookup('rackwright.cluster.template', 'login/limits.conf.j2') }}"}
    command: [systemctl, daemon-reload]

- name: Install packages for users
  rackwright.cluster.packages:
    present: "{{ login_packages }}"

- name: Install kubectl
  ansible.builtin.copy:
    src: >-
      {{ lookup('rackwright.cluster.kubernetes_program', 'kubectl', version=login_kubectl_version, checksums=login_kubectl_checksums,
                mirror=login_kubectl_mirror, conda_mirror=login_conda_mirror) }}
    dest: /usr/local/bin/kubectl
    owner: root
    group: root
    mode: "0755"
  when: login_kubectl_version | length > 0
