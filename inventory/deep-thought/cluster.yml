---
# An example after Continental and SVA's "Deep Thought" (2020): DGX-1 and DGX-2 on a non-blocking HDR fat
# tree with 100 Gb/s client links, and seven ESS 3000. Its node counts, addresses and drive names are made up.
format: 1
name: deep-thought
domain: deep-thought.example.com
state_url: ~/.local/state/rackwright/deep-thought
ssh_user: ops
dns_servers: [192.0.2.53]
time_servers: [ntp.example.com]

versions: {os: ubuntu-22.04, nvidia_driver: 580.95.05, scale: 5.2.3, kubernetes: 1.34.3}
layers: {gpu: managed, storage: managed, monitoring: managed}

networks:
  management: {cidr: 10.20.0.0/24, gateway: 10.20.0.1, vlan: 20, speed_gbits_s: 10}
  bmc: {cidr: 10.21.0.0/24, gateway: 10.21.0.1, vlan: 21}
  ipoib: {cidr: 10.22.0.0/24}
  pods: {cidr: 10.128.0.0/16}
  services: {cidr: 10.96.0.0/16}

racks: [m01, s01, "a[01-10]", "b[01-06]"]

profiles:
  management-server:
    hcas: [{use: storage, speed: hdr100}]
    interfaces: {management: [eno1, eno2]}
    data_disks: [/dev/nvme1n1, /dev/nvme2n1]

groups:
  mgmt:
    role: management
    nodes: mgmt[01-03]
    profile: management-server
    offset: 10
    capacity: 5
    racks: m01
  ess:
    role: storage
    nodes: ess[01-07]
    profile: ess-3000
    offset: 20
    capacity: 12
    racks: s01
  dgx1:
    role: gpu
    nodes: dgx1-[01-40]
    profile: dgx-1
    offset: 51
    capacity: 48
    racks: a[01-10]
    per_rack: 4
  dgx2:
    role: gpu
    nodes: dgx2-[01-12]
    profile: dgx-2
    offset: 151
    capacity: 16
    racks: b[01-06]
    per_rack: 2

fabric: {speed: hdr, switch_ports: 40, split_ports: true, storage: shared}

storage:
  shared: {mount: /gpfs, kind: scale, block_size_mib: 4}
  scale:
    accept_licence: true
    network: ipoib
    owner:
      cluster: ess.deep-thought.example.com
      file_system: gpfs0
      contacts: [10.22.0.20, 10.22.0.21, 10.22.0.22]
      address: 10.20.0.20
      filesets:
        datasets: {team: perception, inodes: 500000000, snapshots: {daily: 7}}
        projects: {}
        perception: {path: projects/perception, team: perception, quota_gib: 100000}
        planning: {path: projects/planning, team: planning, quota_gib: 100000}
        homes: {user_quota_gib: 200, snapshots: {hourly: 24, daily: 14}}
        scratch: {quota_gib: 200000, inodes: 100000000}
  ingest:
    buckets: {recordings: datasets/recordings}
  s3:
    nodes: mgmt[01-03]
    buckets:
      recordings: {team: perception, readers: [planning], object_lock: {mode: governance, days: 3650}}

kubernetes: {address: 10.20.0.9}

teams:
  perception: {gid: 3001, gpus: 384}
  planning: {gid: 3002}
