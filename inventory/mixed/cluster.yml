---
# An example: 32 Dell servers with H100s and 8 Supermicro servers with B200s, under Slurm, in routed racks.
# Its addresses, and its servers' processors, memory, ports and drives, are made up. Take yours from the order.
format: 1
name: mixed
domain: mixed.example.com
state_url: ~/.local/state/rackwright/mixed
ssh_user: ops
dns_servers: [192.0.2.53]
time_servers: [ntp.example.com]

versions: {os: ubuntu-24.04, nvidia_driver: 580.95.05}
layers: {bmc: managed, gpu: managed, monitoring: managed}

networks:
  management:
    cidr: 10.40.0.0/24
    gateway: 10.40.0.1
    vlan: 40
    speed_gbits_s: 25
    subnets:
      r[01-16]: {cidr: 10.41.0.0/26, gateway: 10.41.0.1}  # r02 has 10.41.0.64/26, and so on.
  bmc:
    cidr: 10.42.0.0/24
    gateway: 10.42.0.1
    vlan: 42
    subnets:
      r[01-16]: {cidr: 10.43.0.0/26, gateway: 10.43.0.1}
  ipoib: {cidr: 10.44.0.0/24}

racks: ["m[01-02]", "r[01-16]"]

profiles:
  server:
    cpu_cores: 64
    memory_gib: 512
    hcas: [{use: storage, speed: ndr}]
    interfaces: {management: eno1}
  dell-h100:
    extend: hgx-h100
    description: Dell PowerEdge XE9680
    cpu_cores: 112
    memory_gib: 2048
    hcas:
      - {use: compute, speed: ndr}
      - {use: compute, speed: ndr}
      - {use: compute, speed: ndr}
      - {use: compute, speed: ndr}
      - {use: compute, speed: ndr}
      - {use: compute, speed: ndr}
      - {use: compute, speed: ndr}
      - {use: compute, speed: ndr}
      - {use: storage, speed: ndr}
    interfaces: {management: eno12399np0}
    data_disks: [/dev/nvme1n1, /dev/nvme2n1, /dev/nvme3n1, /dev/nvme4n1]
  supermicro-b200:
    extend: hgx-b200
    description: Supermicro SYS-A22GA-NBRT
    cpu_cores: 144
    memory_gib: 3072
    hcas:
      - {use: compute, speed: ndr}
      - {use: compute, speed: ndr}
      - {use: compute, speed: ndr}
      - {use: compute, speed: ndr}
      - {use: compute, speed: ndr}
      - {use: compute, speed: ndr}
      - {use: compute, speed: ndr}
      - {use: compute, speed: ndr}
      - {use: storage, speed: ndr}
    interfaces: {management: enp1s0f0np0}
    data_disks: [/dev/nvme2n1, /dev/nvme3n1, /dev/nvme4n1, /dev/nvme5n1]

groups:
  mgmt: {role: management, nodes: "mgmt[01-03]", profile: server, offset: 10, capacity: 4, racks: "m[01-02]", per_rack: 2}
  login: {role: login, nodes: "login[01-02]", profile: server, offset: 20, capacity: 2, racks: "m[01-02]", per_rack: 1}
  cpu: {role: cpu, nodes: "cpu[01-02]", profile: server, offset: 30, capacity: 4, racks: m02}
  h100:
    role: gpu
    nodes: h100-[01-32]
    profile: dell-h100
    offset: 101
    capacity: 32
    racks: r[01-08]
    per_rack: 4
  b200:
    role: gpu
    nodes: b200-[01-08]
    profile: supermicro-b200
    offset: 151
    capacity: 16
    racks: r[09-16]
    per_rack: 2
    versions: {nvidia_driver: 580.105.08}

bmc:
  users: {h100: root, b200: ADMIN}

fabric: {speed: ndr, switch_ports: 64, rail_optimised: true, storage: separate}
infiniband: {driver: doca-ofed}  # NDR needs NVIDIA's OpenSM.

storage:
  shared: {mount: /shared}
  mounts:
    /shared: {type: nfs, source: "nas01.example.com:/export/cluster", rdma_server: 10.44.0.250}

slurm: {}

teams:
  pretraining: {gid: 3001, gpus: {H100: 192, B200: 64}}
  evaluation: {gid: 3002, gpus: {H100: 64}, borrow_gpus: {H100: 32}}

targets: {shared_read_gbytes_s: 40, client_read_gbytes_s: 10}
