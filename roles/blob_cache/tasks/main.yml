---
- name: Serve the rack
  ansible.builtin.include_tasks: server.yml
  when: blob_cache_name | length > 0

- name: Tell readers of their rack's caches
  rackwright.cluster.config:
    name: blob-cache-readers
    files:
      - {path: /etc/rwmeta/blob-caches, content: "{{ lookup('rackwright.cluster.template', 'blob_cache/blob-caches.j2') }}"}
