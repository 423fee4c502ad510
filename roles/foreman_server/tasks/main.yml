---
- name: Refuse a host that serves DHCP or Foreman already
  rackwright.cluster.preflight:
    layers: [foreman]
    takeover: "{{ foreman_server_takeover }}"

- name: Set the host name
  ansible.builtin.hostname:
    name: "{{ foreman_server_name }}"
    use: systemd

# The installer refuses a host whose name resolves to loopback.
- name: Have the name resolve to the address
  ansible.builtin.lineinfile:
    path: /etc/hosts
    regexp: '^(127\.0\.1\.1|{{ foreman_server_address | regex_escape }})\s'
    line: "{{ foreman_server_address }} {{ foreman_server_name }} {{ foreman_server_name | split('.') | first }}"

- name: Read the distribution
  ansible.builtin.setup:
    gather_subset: ["!all", "!min", distribution]

- name: Install the installer
  rackwright.cluster.packages:
    present: "{{ foreman_server_packages + ['foreman-installer'] + (foreman_server_loader_sources if foreman_server_is_ubuntu else []) }}"
  register: foreman_server_installed

- name: List the locales
  ansible.builtin.command: locale --all-locales
  register: foreman_server_locales
  changed_when: false
  check_mode: false

- name: Generate the locale of Foreman's database
  when: "'en_US.utf8' not in foreman_server_locales.stdout_lines"
  block:
    - name: Select the locale
      ansible.builtin.lineinfile:
        path: /etc/locale.gen
        line: en_US.UTF-8 UTF-8
        create: true
        mode: "0644"

    - name: Generate it
      ansible.builtin.command: locale-gen
      changed_when: true

- name: Give the server a certificate
  rackwright.cluster.certificate:
    path: "{{ foreman_server_tls }}/server.crt"
    key_path: "{{ foreman_server_tls }}/server.key"
    names: ["{{ foreman_server_name }}"]
    ca_certificate: "{{ foreman_server_ca_certificate }}"
    ca_key: "{{ foreman_server_ca_key }}"
  register: foreman_server_certificate

- name: Run the installer on the site's settings
  rackwright.cluster.config:
    name: foreman
    files:
      - path: /etc/rackwright/foreman-server
        content: "Rackwright set up this host's Foreman and DHCP server.\n"
      - path: "{{ foreman_server_tls }}/ca.crt"
        content: "{{ foreman_server_ca_certificate }}"
      # This file outranks the installer's own answers, and keeps the password off the command line.
      - path: /etc/foreman-installer/custom-hiera.yaml
        mode: "0600"
        secret_content: "{{ lookup('rackwright.cluster.template', 'foreman_server/custom-hiera.yaml.j2') }}"
    # It refuses a locale that is not UTF-8.
    command: [env, LANG=C.UTF-8, LC_ALL=C.UTF-8, foreman-installer, --no-colors]
    command_seconds: 7200
  register: foreman_server_installer

# The installer's own shim is a link to an unsigned GRUB. Debian's signed one would not start Ubuntu's kernel.
- name: Serve Ubuntu's signed boot loaders
  ansible.builtin.import_tasks: loaders.yml
  when: foreman_server_is_ubuntu and not (ansible_check_mode and foreman_server_installed.changed)

- name: Have Apache read a renewed certificate
  ansible.builtin.systemd_service:
    name: apache2.service
    state: reloaded
  when: foreman_server_certificate.changed and not foreman_server_installer.changed
