---
argument_specs:
  main:
    short_description: Verify an air-gap bundle that is on the host, and serve it over HTTP
    description: It installs no package, since the host may have no source but this bundle.
    options:
      bundle_folder: {type: path, default: /srv/rackwright-bundle, description: Where the bundle is. The user rackwright-bundle must be able to read it.}
      bundle_address: {type: str, required: true, description: The host's address to listen on.}
      bundle_port: {type: int, default: 8780, description: The port to listen on. It must be above 1023.}
