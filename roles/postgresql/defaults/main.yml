---
postgresql_members: "{{ {inventory_hostname: postgresql_name} }}"
postgresql_first: "{{ postgresql_members | first }}"
postgresql_conda_mirror: ""
postgresql_packages: [openssl, patroni, postgresql, python3-etcd, python3-psycopg2]
