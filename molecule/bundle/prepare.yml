---
- name: Put a bundle of one file on the host
  hosts: all
  gather_facts: false
  become: true
  vars:
    text: "a program"
    manifest:
      format: 1
      site: scenario
      parts: {}
      not_gathered: {}
      files:
        conda/noarch/a.conda: {sha256: "{{ text | hash('sha256') }}", size_bytes: "{{ text | length }}"}
  tasks:
    - name: Make its folders
      ansible.builtin.file:
        path: /srv/rackwright-bundle/conda/noarch
        state: directory
        mode: "0755"

    - name: Write its files
      ansible.builtin.copy:
        dest: /srv/rackwright-bundle/{{ item.key }}
        content: "{{ item.value }}"
        mode: "0644"
      loop: "{{ {'conda/noarch/a.conda': text, 'manifest.json': manifest | to_json} | dict2items }}"
