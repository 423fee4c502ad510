---
registry_aliases: []
registry_port: 5000
registry_push_port: 5001
registry_folder: rackwright-registry
registry_uid: 65100
registry_conda_mirror: ""
registry_packages: [docker-registry, openssl]
