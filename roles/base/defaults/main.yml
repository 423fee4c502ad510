---
base_hostname: "{{ inventory_hostname_short }}"
base_address: ""
base_hosts: []
base_groups: []
base_users: []
base_apt_sources: []
base_packages: [chrony, dmidecode, ipmitool, mstflint, nvme-cli]
base_held: [linux-image-*, linux-headers-*, linux-modules-*, linux-generic*, linux-nvidia*]
base_kernel: ""
base_time_servers: []
base_time_keepers: []
base_time_clients: ""
base_limits: {memlock: unlimited, nofile: "1048576"}
base_sshd:
  PasswordAuthentication: "no"
  KbdInteractiveAuthentication: "no"
  PermitRootLogin: prohibit-password
  X11Forwarding: "no"
base_trial_seconds: 120
