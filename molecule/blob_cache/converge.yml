---
- name: Converge
  hosts: all
  gather_facts: false
  become: true
  vars:
    rackwright_site: "{{ playbook_dir }}/../../inventory/lab"
  roles:
    - role: rackwright.cluster.blob_cache
      vars:
        blob_cache_urls: ["https://localhost:9080"]
        blob_cache_name: localhost
        blob_cache_address: 127.0.0.1
        blob_cache_store_name: localhost
        blob_cache_store_servers: ["127.0.0.1:9"]
        blob_cache_ca_certificate: "{{ lookup('rackwright.cluster.site', 'ca_certificate') }}"
        blob_cache_ca_key: "{{ lookup('rackwright.cluster.site', 'ca_key') }}"
