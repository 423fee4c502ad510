---
bundle_folder: /srv/rackwright-bundle
bundle_port: 8780
