---
argument_specs:
  main:
    short_description: A Storage Scale client cluster. The entry point mount follows once the owner has granted access
    options:
      scale_version: {type: str, required: true, description: Such as 5.2.3 or 5.2.3.1. The node's apt sources must hold it.}
      scale_holds_kubelet: {type: bool, default: true, description: The kubelet starts only once the file system is mounted.}
      scale_edition: {type: str, default: da, description: As in the package gpfs.license.EDITION.}
      scale_cluster:
        type: dict
        required: true
        description: >-
          Its name, its settings, the settings of each of its classes, and its nodes, each with host, daemon_name,
          admin_name, node_class, quorum and retired.
      scale_admins: &admins {type: list, elements: str, required: true, description: The hosts that may run cluster commands.}
      scale_admin_addresses: {type: list, elements: str, required: true, description: Where root's logins may come from.}
      scale_domain: {type: str, required: true, description: The DNS domain of the nodes' names.}
      scale_ssh_key: {type: str, required: true, no_log: true, description: The admin nodes' private key.}
      scale_ssh_public_key: {type: str, required: true, description: Its public half.}
      scale_known_hosts: {type: str, required: true, description: The nodes' host keys under those names.}
      scale_mount: &mount {type: path, required: true, description: Where the file system is mounted.}
      scale_leaving: {type: list, elements: str, default: [], description: The retired hosts whose jobs have ended. Only they are removed.}
      scale_state_url: {type: str, default: "", description: Where to keep a copy of the cluster's public key.}
  mount:
    short_description: The remote mount
    options:
      scale_admins: *admins
      scale_mount: *mount
      scale_remote: {type: dict, required: true, description: "The owner's cluster, file_system and contacts, and the local device."}
      scale_remote_key: {type: dict, default: {}, description: The text of the owner's public key. With its digest a new one is noticed.}
      scale_settings: {type: dict, default: {}, description: This node's settings. One that its daemon lacks is recorded as pending.}
      scale_folders: {type: list, elements: dict, default: [], description: As the module folders takes them.}
      scale_homes: {type: list, elements: dict, default: [], description: Users' folders in the same form.}
