---
argument_specs:
  main:
    short_description: Make Foreman hold the site's objects and the play's hosts. It removes nothing, and sets no host to build
    options:
      foreman_config_url: {type: str, required: true, description: Foreman's address.}
      foreman_config_user: {type: str, default: admin, description: The account there.}
      foreman_config_password: {type: str, required: true, no_log: true, description: Its password.}
      foreman_config_ca_file: {type: str, default: "", description: The CA of Foreman's certificate.}
      foreman_config_organization: {type: str, default: Default Organization, description: It must exist.}
      foreman_config_location: {type: str, default: Default Location, description: It must exist.}
      foreman_config_objects:
        type: dict
        required: true
        description: What the hosts share. Each entry has the keys that its task in shared.yml reads.
        options:
          domains: {type: list, elements: dict, required: true, description: The domains.}
          subnets: {type: list, elements: dict, required: true, description: The subnets with their proxies.}
          systems: {type: list, elements: dict, required: true, description: The operating systems.}
          media: {type: list, elements: dict, required: true, description: Each system's medium.}
          templates: {type: list, elements: dict, required: true, description: Each system's default templates.}
          partition_tables: {type: list, elements: dict, required: true, description: The partition tables.}
          hostgroups: {type: list, elements: dict, required: true, description: The host groups.}
      foreman_config_host:
        type: dict
        required: true
        description: This host.
        options:
          hostgroup: {type: str, required: true, description: One of the host groups.}
          primary: {type: dict, required: true, description: "The name, domain, subnet, ip and mac of the port that boots."}
          bmc: {type: dict, required: true, description: "The same of its BMC, with username and provider. The mac may be left out."}
      foreman_config_bmc_password: {type: str, required: true, no_log: true, description: What Foreman logs in to the BMC with.}
