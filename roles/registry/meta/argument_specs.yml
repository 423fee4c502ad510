---
argument_specs:
  main:
    short_description: An image registry with TLS and a password, on a file system that all its servers share
    options:
      registry_name: {type: str, required: true, description: The DNS name of this server. The controller pushes to it.}
      registry_aliases: {type: list, elements: str, default: [], description: Further names for the certificate.}
      registry_port: {type: int, default: 5000, description: The HTTPS port.}
      registry_mount: {type: path, required: true, description: Where the file system is mounted.}
      registry_folder: {type: str, default: rackwright-registry, description: The images' folder on it.}
      registry_uid: {type: int, default: 65100, description: The id of the account on every server.}
      registry_password: {type: str, required: true, no_log: true, description: That of the user rackwright.}
      registry_push_port: {type: int, default: 5001, description: The port that takes pushes.}
      registry_push_password: {type: str, required: true, no_log: true, description: The password of the user rackwright on that port.}
      registry_ca_certificate: {type: str, required: true, description: The CA's certificate in PEM.}
      registry_ca_key: {type: str, required: true, no_log: true, description: The CA's key. It stays on the controller.}
      registry_conda_mirror: {type: str, default: "", description: Where the controller fetches what our images are made of.}
      registry_packages: {type: list, elements: str, default: [docker-registry, openssl], description: Packages to install.}
