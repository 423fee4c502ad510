---
- name: Find the manifest
  ansible.builtin.stat:
    path: "{{ bundle_folder }}/manifest.json"
    checksum_algorithm: sha256
    get_mime: false
    get_attributes: false
  register: bundle_manifest

- name: Refuse a folder that is no whole bundle
  ansible.builtin.assert:
    that: bundle_manifest.stat.checksum is defined
    fail_msg: "{{ bundle_folder }} has no manifest.json. Copy a whole bundle there, or set bundle_folder."
    quiet: true

- name: Add the service's account
  ansible.builtin.user:
    name: rackwright-bundle
    system: true
    create_home: false
    home: /nonexistent
    shell: /usr/sbin/nologin

# The unit holds the manifest's checksum, so each new bundle is verified, with the server's own rights.
- name: Verify a new bundle, and serve it
  rackwright.cluster.config:
    name: bundle
    files: "{{ lookup('rackwright.cluster.node_code', '/usr/local/lib/rackwright/bundle', 'rackwright.node.bundle_server') + [bundle_unit] }}"
    command: [setpriv, --reuid=rackwright-bundle, --regid=rackwright-bundle, --init-groups,
              env, PYTHONPATH=/usr/local/lib/rackwright/bundle,
              /usr/bin/python3, -B, -m, rackwright.node.bundle_server, "{{ bundle_folder }}"]
    command_seconds: 7200
    service: rackwright-bundle.service
    on_change: restart
  vars:
    bundle_unit:
      path: /etc/systemd/system/rackwright-bundle.service
      content: "{{ lookup('rackwright.cluster.template', 'bundle/bundle.service.j2') }}"

- name: Wait until it listens
  ansible.builtin.wait_for:
    host: "{{ bundle_address }}"
    port: "{{ bundle_port }}"
    timeout: 60
  when: not ansible_check_mode
