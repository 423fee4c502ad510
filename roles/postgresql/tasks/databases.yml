---
- name: Work as PostgreSQL's superuser
  become: true
  become_user: postgres
  # A write waits until a standby has it, which may be never.
  timeout: 300
  block:
    - name: Make the standbys' role
      community.postgresql.postgresql_user:
        name: replicator
        role_attr_flags: LOGIN,REPLICATION

    # The server would log a statement that fails, with the password in it.
    - name: Make each database's owner
      community.postgresql.postgresql_user:
        name: "{{ item }}"
        password: "{{ postgresql_passwords[item] }}"
        connect_params:
          options: -c log_statement=none -c log_min_duration_statement=-1 -c log_min_error_statement=panic
      loop: "{{ postgresql_passwords | list }}"

    - name: Make the databases
      community.postgresql.postgresql_db:
        name: "{{ item }}"
        owner: "{{ item }}"
        template: template0
        encoding: UTF8
        lc_collate: C.UTF-8
        lc_ctype: C.UTF-8
      loop: "{{ postgresql_passwords | list }}"
