---
argument_specs:
  main:
    short_description: The service that repairs faulty GPU nodes and tests idle ones, on a management node
    description: It needs the entry point C(login) on the same node first.
    options:
      repair_database_servers: {type: dict, required: true, description: The address of each PostgreSQL server by the name in its certificate.}
      repair_secrets: {type: dict, required: true, no_log: true, description: C(ssh_key) and C(database_password). With C(bmc_password) it can power-cycle.}
      repair_site_files: {type: dict, required: true, description: The site's description and the keys of its hosts and BMCs. Each text by its path.}
      repair_packages: {type: list, elements: str, default: [openssh-client, zstd], description: Packages to install.}
  login:
    short_description: The account in which the repair service logs in to a node
    options:
      repair_public_key: {type: str, required: true, no_log: true, description: The service's SSH public key.}
      repair_servers: {type: list, elements: str, required: true, description: The addresses from which it may log in.}
  "off":
    short_description: Stops a repair service that the site no longer has
    options: {}
