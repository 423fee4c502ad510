---
# The site that `rackwright lab up --site lab-machines` boots as virtual machines. Its networks exist only inside the
# lab's namespaces. A port's name and a drive's path give the PCI slot that the machine has it in.
format: 1
name: lab-machines
domain: lab.test
state_url: /var/lib/rackwright/lab/state
secrets_file: /var/lib/rackwright/lab/secrets.yml
ssh_user: ops

versions: {os: debian-13}
layers: {bmc: managed}

# The nodes that are installed by hand have an installer's netplan file.
takeover: [ethernet]

# The lab shapes each link to this speed. Its switches speak no LACP.
networks:
  management: {cidr: 10.77.0.0/24, gateway: 10.77.0.1, speed_gbits_s: 0.1, bond_mode: active-backup}
  data: {cidr: 10.77.1.0/24, vlan: 20, tagged: true, mtu: 9000, speed_gbits_s: 0.1, bond_mode: active-backup}
  bmc: {cidr: 10.77.3.0/24}

roce:
  rails: [10.77.10.0/24, 10.77.11.0/24]

racks: [r01]

profiles:
  machine:
    description: A QEMU machine with two bonds, two soft-RoCE rails and NVMe drives
    hcas:
      - {use: compute, speed: 100GbE, pci: "0000:00:10.0"}
      - {use: compute, speed: 100GbE, pci: "0000:00:11.0"}
    interfaces: {management: [enp0s3, enp0s4], data: [enp0s5, enp0s6]}
    system_disks: ["/dev/disk/by-path/pci-0000:00:08.0-nvme-1"]

groups:
  mgmt:
    role: management
    nodes: mgmt01
    profile: machine
    offset: 11
    capacity: 1
    racks: r01
  compute:
    role: gpu
    nodes: compute[01-02]
    profile: machine
    offset: 21
    capacity: 2
    racks: r01
    data_disks: ["/dev/disk/by-path/pci-0000:00:09.0-nvme-1", "/dev/disk/by-path/pci-0000:00:0a.0-nvme-1"]

# The last node starts with an empty disk. Its installer writes the lab's Debian, whatever it is asked for.
foreman:
  url: https://foreman.lab.test:8443
  ca_file: /var/lib/rackwright/lab/ca.crt
  os: ubuntu-24.04
  medium: http://10.77.0.1:8080/medium
  authorized_keys: /var/lib/rackwright/lab/id_ed25519.pub
  timeout_s: 1500

# The lab serves this from mgmt01. That address is on the first rail, so the nodes mount it over RDMA.
storage:
  shared: {mount: /shared}
  mounts:
    /shared: {type: nfs4, source: "10.77.10.11:/"}

teams:
  vision: {gid: 3001}

users:
  vision-dev: {uid: 2001, teams: [vision]}

mirror:
  apt:
    - {url: "http://10.77.0.1:8080/apt", suites: ./, trusted: true}
  conda: http://10.77.0.1:8080/conda

# Soft-RoCE is as fast as the CPU that emulates it, and three machines wait their turn on two cores. So each target
# is about four times short of what such a machine measures, which still tells a working rail from a broken one.
targets:
  rail_gbits_s: 0.03
  rail_latency_us: 50000
  shared_read_gbytes_s: 0.008
  client_read_gbytes_s: 0.005
  read_latency_ms: 120
  under_peers: 0.6

validation:
  seconds: 4
  file_mib: 8
  readers: 1
