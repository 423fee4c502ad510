---
argument_specs:
  main:
    short_description: Names, package sources, the kernel hold, time, accounts, SSH and limits
    options:
      base_hostname: {type: str, description: The node's name. By default its inventory name.}
      base_address: {type: str, default: "", description: The node's address. It makes the node a time keeper if it is among them.}
      base_hosts: {type: list, elements: str, default: [], description: The lines of /etc/hosts.}
      base_groups:
        type: list
        elements: dict
        default: []
        description: Groups with fixed ids.
        options:
          name: {type: str, required: true, description: The group.}
          gid: {type: int, required: true, description: Its id.}
          create: {type: bool, description: If false then it is a directory's.}
      base_users:
        type: list
        elements: dict
        default: []
        description: Users with fixed ids. One who leaves the list is locked, and keeps the files.
        options:
          name: {type: str, required: true, description: The login.}
          uid: {type: int, required: true, description: The id of the user and of the user's own group.}
          groups: {type: list, elements: str, description: Further groups.}
          home: {type: str, description: A home that something else makes. By default one under /home.}
          admin: {type: bool, description: Gives sudo without a password.}
          ssh_keys: {type: list, elements: str, description: Public keys.}
      base_apt_sources:
        type: list
        elements: dict
        default: []
        description: Sources that replace the distribution's own.
        options:
          url: {type: str, required: true, description: The repository.}
          suites: {type: list, elements: str, required: true, description: Its suites.}
          components: {type: list, elements: str, description: Its components.}
          signed_by: {type: path, description: A keyring on the node.}
          trusted: {type: bool, description: Take packages without a signature.}
      base_packages:
        type: list
        elements: str
        default: [chrony, dmidecode, ipmitool, mstflint, nvme-cli]
        description: Packages to install. Keep chrony among them. Validation reads the hardware's health with the others.
      base_held: {type: list, elements: str, description: Patterns of installed packages to hold. By default the kernel's.}
      base_kernel: {type: str, default: "", description: The release that the rolling upgrade is to install.}
      base_time_servers: {type: list, elements: str, default: [], description: Upstream NTP servers.}
      base_time_keepers: {type: list, elements: str, default: [], description: The addresses of the nodes that serve time to the rest.}
      base_time_clients: {type: str, default: "", description: "The networks that the keepers serve, with spaces between them."}
      base_limits: {type: dict, description: PAM limits for every user. By default memlock and nofile are raised.}
      base_sshd: {type: dict, description: Keywords and values for sshd. By default only keys log in.}
      base_trial_seconds: {type: int, default: 120, description: How long the node waits for a new login before it undoes an SSH change.}
