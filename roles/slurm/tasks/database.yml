---
- name: Configure MariaDB, and start it
  rackwright.cluster.config:
    name: mariadb
    files:
      - {path: /etc/mysql/rackwright-slurm.sql, content: "{{ lookup('rackwright.cluster.template', 'slurm/database.sql.j2') }}"}
      - {path: /etc/mysql/mariadb.conf.d/90-rackwright.cnf, content: "{{ lookup('rackwright.cluster.template', 'slurm/mariadb.cnf.j2') }}"}
    service: mariadb.service
    on_change: restart

- name: Configure slurmdbd, and start it
  rackwright.cluster.config:
    name: slurmdbd
    files:
      - path: /etc/slurm/slurmdbd.conf
        mode: "0600"
        owner: slurm
        group: slurm
        content: "{{ lookup('rackwright.cluster.template', 'slurm/slurmdbd.conf.j2') }}"
      - path: /etc/systemd/system/slurmdbd.service.d/rackwright.conf
        content: "{{ lookup('rackwright.cluster.template', 'slurm/slurmdbd-service.conf.j2') }}"
    command: [systemctl, daemon-reload]
    service: slurmdbd.service
    on_change: restart
