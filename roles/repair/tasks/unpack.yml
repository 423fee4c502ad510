---
- name: Make its folder
  ansible.builtin.file:
    path: "{{ repair_programs }}/{{ repair_archive.name }}"
    state: directory
    mode: "0755"

- name: Unpack it
  ansible.builtin.unarchive:
    src: "{{ repair_archive.file }}"
    dest: "{{ repair_programs }}/{{ repair_archive.name }}"
  when: not ansible_check_mode

- name: Note that it is whole
  ansible.builtin.copy:
    dest: "{{ repair_programs }}/{{ repair_archive.name }}.whole"
    content: ""
    mode: "0644"
  when: not ansible_check_mode
