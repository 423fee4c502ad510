---
postgresql_folder: /etc/rackwright/postgresql
postgresql_etcd_port: 2479
postgresql_etcd_peer_port: 2480
postgresql_patroni_port: 8008
postgresql_patroni_url: https://{{ postgresql_name }}:{{ postgresql_patroni_port }}
postgresql_etcd: "{{ lookup('rackwright.cluster.program', 'etcd', mirror=postgresql_conda_mirror) }}"
