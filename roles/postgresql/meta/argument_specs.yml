---
argument_specs:
  main:
    short_description: The distribution's PostgreSQL under Patroni, with a synchronous standby, TLS, and one owner for each database
    options:
      postgresql_name: {type: str, required: true, description: The DNS name of this server.}
      postgresql_members: {type: dict, description: Each server's DNS name by its inventory name. By default only this one.}
      postgresql_first: {type: str, description: The server whose data is taken when Patroni first starts. By default the first member.}
      postgresql_clients: {type: list, elements: str, required: true, description: The networks that may connect. They must hold the members.}
      postgresql_passwords:
        type: dict
        required: true
        no_log: true
        description: Each database with the password of its owner, who has its name. None is ever dropped.
      postgresql_ca_certificate: {type: str, required: true, description: The certificate in PEM of the CA that clients trust.}
      postgresql_ca_key: {type: str, required: true, no_log: true, description: That CA's key. It stays on the controller.}
      postgresql_members_ca:
        type: str
        required: true
        no_log: true
        description: The certificate and key in PEM of a CA that signs only for the members. They log in to each other by it.
      postgresql_conda_mirror: {type: str, default: "", description: Where the controller fetches etcd. By default conda-forge.}
      postgresql_packages:
        {type: list, elements: str, default: [openssl, patroni, postgresql, python3-etcd, python3-psycopg2], description: Packages to install.}
