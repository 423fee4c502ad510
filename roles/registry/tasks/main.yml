---
- name: Add the service's account
  ansible.builtin.user:
    name: rackwright-registry
    uid: "{{ registry_uid }}"
    create_home: false
    home: /nonexistent
    shell: /usr/sbin/nologin

- name: Make the images' folder  # noqa: run-once[task]
  rackwright.cluster.folders:
    mount: "{{ registry_mount }}"
    folders: [{path: "{{ registry_folder }}", uid: "{{ registry_uid }}", gid: "{{ registry_uid }}", mode: "0700"}]
  run_once: true

- name: Give the server a certificate
  rackwright.cluster.certificate:
    path: /etc/rackwright/registry/server.crt
    key_path: /etc/rackwright/registry/server.key
    owner: rackwright-registry
    names: "{{ [registry_name] + registry_aliases }}"
    ca_certificate: "{{ registry_ca_certificate }}"
    ca_key: "{{ registry_ca_key }}"
  register: registry_certificate

- name: Install the registry
  rackwright.cluster.packages:
    present: "{{ registry_packages }}"

# The registry lets every user push, so a second one serves the nodes, and that one cannot write.
# Its unit keeps the package's name, so that it replaces what the package has started.
- name: Configure the registry for pulls and the one for pushes, and start them
  rackwright.cluster.config:
    name: "{{ item.name }}"
    files:
      - path: /etc/rackwright/registry/{{ item.prefix }}htpasswd
        mode: "0600"
        owner: rackwright-registry
        secret_content: "rackwright:{{ (registry_push_password if item.pushes else registry_password) | rackwright.cluster.bcrypt }}"
      - path: /etc/rackwright/registry/{{ item.prefix }}config.yml
        mode: "0600"
        owner: rackwright-registry
        secret_content: "{{ lookup('rackwright.cluster.template', 'registry/config.yml.j2') }}"
      - path: /etc/systemd/system/docker-{{ item.name }}.service
        content: "{{ lookup('rackwright.cluster.template', 'registry/registry.service.j2') }}"
    command: [systemctl, daemon-reload]
    service: docker-{{ item.name }}.service
    on_change: restart
  loop: &registry_servers
    - {name: registry, prefix: "", port: "{{ registry_port }}", pushes: false}
    - {name: registry-push, prefix: push-, port: "{{ registry_push_port }}", pushes: true}
  loop_control: {label: "{{ item.name }}"}

- name: Wait until they listen
  ansible.builtin.wait_for:
    port: "{{ item.port }}"
    timeout: 60
  loop: *registry_servers
  loop_control: {label: "{{ item.name }}"}
  when: not ansible_check_mode

- name: Build and push the images that the registry lacks  # noqa: run-once[task]
  rackwright.cluster.push_images:
    registry: "{{ registry_name }}:{{ registry_push_port }}"
    password: "{{ registry_push_password }}"
    ca_certificate: "{{ registry_ca_certificate }}"
    conda_mirror: "{{ registry_conda_mirror }}"
  run_once: true
