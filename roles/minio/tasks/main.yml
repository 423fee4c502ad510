---
- name: Install the proxy, and the tools for drives and keys
  rackwright.cluster.packages:
    present: "{{ minio_packages }}"

- name: Add the service's account
  ansible.builtin.user:
    name: minio
    system: true
    create_home: false
    home: /nonexistent
    shell: /usr/sbin/nologin

- name: Format the blank drives, and mount them
  rackwright.cluster.drives:
    disks: "{{ minio_disks }}"
    mount: "{{ minio_mount }}"
    label: rw-minio
    layout: each
    owner: minio
    mode: "0750"
    options: [x-systemd.before=minio.service]

- name: Install the server and the client
  ansible.builtin.copy:
    src: "{{ item.source }}"
    dest: "{{ item.path }}"
    owner: root
    group: root
    mode: "0755"
  loop:
    - {source: "{{ minio_server_source }}", path: "{{ minio_server }}"}
    - {source: "{{ lookup('rackwright.cluster.program', 'mc', mirror=minio_conda_mirror) }}", path: /usr/local/bin/mcli}
  loop_control:
    label: "{{ item.path }}"

# MinIO reloads its certificate by itself.
- name: Give the server a certificate
  rackwright.cluster.certificate:
    path: "{{ minio_certs_folder }}/public.crt"
    key_path: "{{ minio_certs_folder }}/private.key"
    owner: minio
    names: "{{ [minio_name] + minio_aliases }}"
    ca_certificate: "{{ minio_ca_certificate }}"
    ca_key: "{{ minio_ca_key }}"
  register: minio_certificate

- name: Configure the server, and start it if it is not running
  rackwright.cluster.config:
    name: minio
    files:
      - path: /etc/minio/root.env
        mode: "0600"
        secret_content: "{{ lookup('rackwright.cluster.template', 'minio/root.env.j2') }}"
      - path: "{{ minio_certs_folder }}/CAs/site.crt"
        content: "{{ minio_ca_certificate }}"
      - path: /etc/default/minio
        content: "{{ lookup('rackwright.cluster.template', 'minio/minio.env.j2') }}"
      - path: "{{ minio_proxy_folder }}/redirect.nft"
        content: "{{ lookup('rackwright.cluster.template', 'minio/redirect.nft.j2') }}"
      - path: /etc/systemd/system/minio.service
        content: "{{ lookup('rackwright.cluster.template', 'minio/minio.service.j2') }}"
    service: minio.service
    on_change: pending

- name: Put the proxy in front of the server
  ansible.builtin.import_tasks: proxy.yml

- name: Set buckets, users and policies  # noqa: run-once[task]
  rackwright.cluster.minio:
    mc: /usr/local/bin/mcli
    address: "{{ minio_name }}:{{ minio_port }}"
    ca_file: "{{ minio_certs_folder }}/CAs/site.crt"
    root_user: "{{ minio_root_user }}"
    root_password: "{{ minio_root_password }}"
    buckets: "{{ minio_buckets }}"
    users: "{{ minio_users + minio_people }}"
    keys: "{{ minio_keys }}"
  run_once: true
