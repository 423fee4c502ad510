---
# An example: 32 DGX H100 on a rail-optimised NDR fabric. Its addresses, MACs and drive names are made up.
format: 1
name: h100-pod
domain: h100-pod.example.com
state_url: ~/.local/state/rackwright/h100-pod
ssh_user: ops
dns_servers: [192.0.2.53]
time_servers: [ntp.example.com]

versions: {os: ubuntu-24.04, nvidia_driver: 580.95.05, kubernetes: 1.34.3}

networks:
  management: {cidr: 10.30.0.0/24, gateway: 10.30.0.1, vlan: 30, speed_gbits_s: 10}
  bmc: {cidr: 10.31.0.0/24, gateway: 10.31.0.1, vlan: 31}
  data: {cidr: 10.32.0.0/24, vlan: 32, tagged: true, mtu: 9000, speed_gbits_s: 100}
  ipoib: {cidr: 10.33.0.0/24}
  pods: {cidr: 10.128.0.0/16}
  services: {cidr: 10.96.0.0/16}

racks: [m01, "r[01-08]"]

profiles:
  management-server:
    interfaces: {management: eno1, data: [ens1f0np0, ens1f1np1]}
    data_disks: [/dev/nvme1n1, /dev/nvme2n1, /dev/nvme3n1, /dev/nvme4n1]

groups:
  mgmt:
    role: management
    nodes: mgmt[01-03]
    profile: management-server
    offset: 10
    capacity: 5
    racks: m01
  gpu:
    role: gpu
    nodes: gpu[01-32]
    profile: dgx-h100
    offset: 101
    capacity: 64
    racks: r[01-08]
    per_rack: 4
    interfaces: {data: [enp170s0f1np1, enp41s0f1np1]}
    data_disks: [/dev/nvme2n1, /dev/nvme3n1, /dev/nvme4n1, /dev/nvme5n1, /dev/nvme6n1, /dev/nvme7n1, /dev/nvme8n1, /dev/nvme9n1]

# DGX OS builds /raid itself.
layers: {gpu: managed, scratch: external, monitoring: managed}

fabric: {speed: ndr, switch_ports: 64, rail_optimised: true, storage: separate}
infiniband: {driver: doca-ofed}  # NDR needs NVIDIA's OpenSM.

storage:
  shared: {mount: /shared}
  s3:
    nodes: mgmt[01-03]
    network: data
    buckets:
      datasets: {team: pretraining, readers: [evaluation], versioning: true}

kubernetes: {address: 10.30.0.9}

teams:
  pretraining: {gid: 3001, gpus: 224}
  evaluation: {gid: 3002, gpus: 32, borrow_gpus: 64}
