---
repair_packages: [openssh-client, zstd]
