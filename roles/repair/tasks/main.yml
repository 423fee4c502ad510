---
- name: Install what unpacks the service
  rackwright.cluster.packages:
    present: "{{ repair_packages }}"

- name: Build the service's archives  # noqa: run-once[task]
  ansible.builtin.set_fact:
    repair_archives: "{{ lookup('rackwright.cluster.repair', 'archives') }}"
  run_once: true

- name: See which are unpacked
  ansible.builtin.find:
    paths: "{{ repair_programs }}"
    file_type: any
  register: repair_found

- name: Unpack the others
  ansible.builtin.include_tasks: unpack.yml
  loop: "{{ repair_archives }}"
  loop_control:
    loop_var: repair_archive
    label: "{{ repair_archive.name }}"
  when: (repair_programs ~ '/' ~ repair_archive.name ~ '.whole') not in repair_found.files | map(attribute='path')

- name: Configure the service, and start it
  rackwright.cluster.config:
    name: repair
    files: >-
      {{ repair_files + repair_secret_files | map('combine', repair_secret_file)
         + repair_site_files | dict2items('path', 'content') }}
    command: [systemctl, daemon-reload]
    service: rackwright-repair.service
    on_change: restart

- name: Remove its earlier versions
  ansible.builtin.file:
    path: "{{ item }}"
    state: absent
  loop: "{{ repair_found.files | map(attribute='path') | sort(reverse=true) }}"
  when: item.removesuffix('.whole') not in repair_folders
