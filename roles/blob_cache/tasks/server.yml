---
- name: Look for an nginx that is there already
  ansible.builtin.stat:
    path: /usr/sbin/nginx
    get_checksum: false
  register: blob_cache_nginx

- name: Keep the package from opening its welcome page on port 80
  ansible.builtin.file:
    path: /etc/systemd/system/nginx.service
    src: /dev/null
    state: link
    follow: false
  when: not blob_cache_nginx.stat.exists

- name: Install nginx
  rackwright.cluster.packages:
    present: "{{ blob_cache_packages }}"

- name: Add the cache's user
  ansible.builtin.user:
    name: rackwright-cache
    system: true
    home: /nonexistent
    create_home: false
    shell: /usr/sbin/nologin

- name: Give the cache a certificate
  rackwright.cluster.certificate:
    path: /etc/rackwright/blob-cache/server.crt
    key_path: /etc/rackwright/blob-cache/server.key
    names: ["{{ blob_cache_name }}"]
    ca_certificate: "{{ blob_cache_ca_certificate }}"
    ca_key: "{{ blob_cache_ca_key }}"
  register: blob_cache_certificate

- name: Count its hits and misses
  rackwright.cluster.config:
    name: blob-cache-metrics
    files: >-
      {{ blob_cache_metrics_files
         + lookup('rackwright.cluster.node_code', '/usr/local/lib/rackwright/blob-cache', 'rackwright.node.watchers.blob_cache') }}
    service: rackwright-blob-cache-metrics.service
    on_change: restart

# Readers go to the store while it restarts, and what it holds stays.
- name: Configure the cache, and start it
  rackwright.cluster.config:
    name: blob-cache
    files:
      - {path: /etc/rackwright/blob-cache/nginx.conf, content: "{{ lookup('rackwright.cluster.template', 'blob_cache/nginx.conf.j2') }}"}
      - path: /etc/systemd/system/rackwright-blob-cache.service
        content: "{{ lookup('rackwright.cluster.template', 'blob_cache/cache.service.j2') }}"
    service: rackwright-blob-cache.service
    on_change: restart
