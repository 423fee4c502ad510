---
# Foreman's proxy links each host's folder to the files that it finds here for the host's operating system.
- name: Make the boot loaders' folders
  ansible.builtin.file:
    path: "{{ foreman_server_tftp_root }}/{{ item }}"
    state: directory
    mode: "0755"
  loop: "{{ foreman_server_loader_folders + ['grub'] }}"
  register: foreman_server_folders

- name: Copy shim and GRUB
  ansible.builtin.copy:
    src: "{{ item.1.value }}"
    dest: "{{ foreman_server_tftp_root }}/{{ item.0 }}/{{ item.1.key }}"
    remote_src: true
    mode: "0644"
  loop: "{{ foreman_server_loader_folders | product(foreman_server_loaders | dict2items) | list }}"
  when: not (ansible_check_mode and foreman_server_folders.changed)

- name: Send the signed GRUB on to each host's config
  rackwright.cluster.config:
    name: foreman-grub
    files:
      - path: "{{ foreman_server_tftp_root }}/grub/grub.cfg"
        content: "{{ lookup('rackwright.cluster.template', 'foreman_server/grub.cfg.j2') }}"
