---
# A lab with Slurm beside Kubernetes, a login node and routed racks: `rackwright lab up --site lab-slurm`.
format: 1
name: lab
domain: lab.test
state_url: /var/lib/rackwright/lab/state
secrets_file: /var/lib/rackwright/lab/secrets.yml
ssh_user: ops

versions: {os: debian-13, nvidia_driver: 580.95.05, kubernetes: 1.34.3}
layers: {bmc: managed, gpu: managed, monitoring: managed}

# The nodes come up with an installer's netplan file, as real ones do.
takeover: [ethernet]

# The lab shapes each link to this speed, well below what two cores can push.
networks:
  management:
    cidr: 10.77.0.0/24
    gateway: 10.77.0.1
    speed_gbits_s: 0.4
    subnets:
      r[01-02]: {cidr: 10.77.4.0/26, gateway: 10.77.4.1}
  data:
    cidr: 10.77.1.0/24
    gateway: 10.77.1.1
    mtu: 9000
    speed_gbits_s: 0.4
    subnets:
      gpu: {cidr: 10.77.5.0/26, gateway: 10.77.5.1}
  bmc: {cidr: 10.77.3.0/24}
  pods: {cidr: 10.78.0.0/16}
  services: {cidr: 10.79.0.0/16}

racks: [m01, "r[01-02]"]

# Each container sees all of this machine. These give Slurm no more than the smallest machine that runs the lab has.
profiles:
  lab-server:
    description: A container
    cpu_cores: 2
    cpu_sockets: 1
    cpu_threads: 1
    memory_gib: 4
    interfaces: {management: eth0, data: eth1}
    system_disks: [/dev/sda]
  lab-gpu:
    extend: lab-server
    description: A container with stand-ins for GPUs
    gpus:
      count: 4
      model: H100
      architecture: hopper
      nvswitch: true
      nvlinks: 18
      pcie_width: 16
      pcie_generation: 5
      all_reduce_gbytes_s: 460
      pci: ["0000:1b:00.0", "0000:43:00.0", "0000:9d:00.0", "0000:c3:00.0"]
    hcas:
      - {use: compute, speed: hdr, pci: "0000:18:00.0"}
      - {use: compute, speed: hdr, pci: "0000:9a:00.0"}

groups:
  mgmt:
    role: management
    nodes: mgmt01
    profile: lab-server
    offset: 11
    capacity: 5
    racks: m01
    data_disks: [/dev/nvme1n1, /dev/nvme2n1]
  login: {role: login, nodes: login01, profile: lab-server, offset: 16, capacity: 2, racks: m01}
  gpu:
    role: gpu
    scheduler: slurm
    nodes: gpu[01-04]
    profile: lab-gpu
    offset: 21
    capacity: 4
    racks: r[01-02]
    per_rack: 2
  cpu: {role: cpu, scheduler: slurm, nodes: cpu01, profile: lab-server, offset: 31, capacity: 2, racks: m01}

nodes:
  gpu02: {scheduler: kubernetes}

# Its installer is a stand-in too, which lays the lab's Debian whatever it is asked for.
foreman:
  url: https://foreman.lab.test:8443
  ca_file: /var/lib/rackwright/lab/ca.crt
  os: ubuntu-24.04
  medium: http://10.77.0.1:8080/ubuntu-24.04
  authorized_keys: /var/lib/rackwright/lab/id_ed25519.pub
  timeout_s: 180

# A leaf holds one rail of one rack.
fabric: {speed: hdr, switch_ports: 4, rail_optimised: true}

storage:
  shared: {mount: /shared}
  # A container can mount no network file system. Every node has this folder of the machine.
  mounts:
    /shared: {type: none, source: /var/lib/lab-scale/fs, options: bind}
  s3: {nodes: mgmt01, network: data}

slurm:
  controllers: [mgmt01, login01]
  reserved_gib: 1
  environment: {UCX_NET_DEVICES: eth0}  # The adapters are stand-ins, and carry nothing.

kubernetes:
  address: 10.77.0.10
  reserved_gib: 1
  # What the lab can build: Debian's etcd, and conda-forge's CoreDNS.
  images: {etcd: "registry.k8s.io/etcd:3.5.16-0", coredns: "registry.k8s.io/coredns/coredns:v1.8.4"}
  # The nodes share this machine's kernel and disk.
  tuning:
    containerd: {restrict_oom_score_adj: true}
    kube_proxy: {conntrack.maxPerCore: 0}
    kubelet:
      imageGCHighThresholdPercent: 100
      evictionHard.nodefs.available: 1Gi
      evictionHard.imagefs.available: 1Gi
      syncFrequency: 15s  # Kueue's first start waits for this, to see the certificate that it has made.

monitoring: {cordon_share: 0.25, retention_gib: 1}

teams:
  vision: {gid: 3001, gpus: 12}
  speech: {gid: 3002, gpus: 4, borrow_gpus: 0}

users:
  vision-dev: {uid: 2001, teams: [vision]}
  speech-dev: {uid: 2002, teams: [speech]}

mirror:
  apt:
    - {url: "http://10.77.0.1:8080/apt", suites: ./, trusted: true}
    - {url: "http://10.77.0.1:8080/stand-ins", suites: ./, trusted: true}
  conda: http://10.77.0.1:8080/conda
  images: http://10.77.0.1:8080

# These prove that each load runs and is read, on a machine that may be busy with other work. They judge no speed.
targets:
  ethernet_efficiency: 0.1
  shared_read_gbytes_s: 0.005
  client_read_gbytes_s: 0.002
  read_latency_ms: 500
  s3_read_gbytes_s: 0.002
  s3_write_gbytes_s: 0.001
  mpi_gbytes_s: 0.002
  mpi_latency_us: 200000
  scaling_efficiency: 0.05
  inference_latency_ms: 5000
  inference_requests_s: 2
  under_peers: 0.99

validation:
  seconds: 2
  file_mib: 32
  readers: 2
  mpi: mvapich
  osu_folder: /opt/mvapich/libexec/osu-micro-benchmarks
  training_device: cpu
