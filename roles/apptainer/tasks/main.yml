---
- name: Look for Apptainer, and for Ubuntu's limit on user namespaces
  ansible.builtin.stat:
    path: "{{ item }}"
    get_checksum: false
    get_mime: false
    get_attributes: false
  loop:
    - "{{ lookup('rackwright.cluster.apptainer', 'prefix') }}/whole"
    - /proc/sys/kernel/apparmor_restrict_unprivileged_userns
  register: apptainer_found

- name: Unpack Apptainer
  ansible.builtin.unarchive:
    src: "{{ lookup('rackwright.cluster.apptainer', 'archive', mirror=apptainer_conda_mirror) }}"
    dest: /
  when: not apptainer_found.results[0].stat.exists and not ansible_check_mode

- name: Put it on the path, and let it make user namespaces
  rackwright.cluster.config:
    name: apptainer
    files:
      - {path: /usr/local/bin/apptainer, mode: "0755", content: "{{ lookup('rackwright.cluster.template', 'apptainer/apptainer.j2') }}"}
      - path: /etc/apparmor.d/rackwright-apptainer
        content: "{{ lookup('rackwright.cluster.template', 'apptainer/apparmor.j2') if apptainer_is_limited else '' }}"
    command: "{{ ['apparmor_parser', '--replace', '/etc/apparmor.d/rackwright-apptainer'] if apptainer_is_limited else omit }}"
  vars:
    apptainer_is_limited: "{{ apptainer_found.results[1].stat.exists }}"
