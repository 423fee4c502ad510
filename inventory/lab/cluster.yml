---
# The site that `rackwright lab up` boots. Its networks exist only inside the lab's namespaces.
format: 1
name: lab
domain: lab.test
state_url: /var/lib/rackwright/lab/state
secrets_file: /var/lib/rackwright/lab/secrets.yml
ssh_user: ops

versions: {os: debian-13, nvidia_driver: 580.95.05, scale: 5.2.3, kubernetes: 1.34.3}
layers: {bmc: managed, gpu: managed, storage: managed, monitoring: managed}

# The nodes come up with an installer's netplan file, as real ones do.
takeover: [ethernet]

# The lab shapes each link to this speed, well below what two cores can push.
networks:
  management: {cidr: 10.77.0.0/24, gateway: 10.77.0.1, speed_gbits_s: 0.4}
  data: {cidr: 10.77.1.0/24, mtu: 9000, speed_gbits_s: 0.4}
  ipoib: {cidr: 10.77.2.0/24, mtu: 2044}
  bmc: {cidr: 10.77.3.0/24}
  pods: {cidr: 10.78.0.0/16}
  services: {cidr: 10.79.0.0/16}

racks: ["m[01-02]", "r[01-02]"]

profiles:
  lab-management:
    description: A container with two loop devices for drives
    hcas: [{use: storage, speed: hdr, pci: "0000:3b:00.0"}]
    interfaces: {management: eth0, data: eth1}
    system_disks: [/dev/sda, /dev/sdb]
    data_disks: [/dev/nvme1n1, /dev/nvme2n1]
  lab-gpu:
    description: A container with one loop device for a drive, and stand-ins for GPUs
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
      - {use: storage, speed: hdr, pci: "0000:29:00.0"}
      - {use: ethernet, speed: hdr, pci: "0000:29:00.1"}
    interfaces: {management: eth0, data: eth1}
    system_disks: [/dev/nvme0n1]
    data_disks: [/dev/nvme1n1]
  lab-ess:
    description: A container where root runs stand-ins for Storage Scale's commands, and nothing else
    appliance: true
    interfaces: {management: eth0}

groups:
  mgmt:
    role: management
    nodes: mgmt[01-03]
    profile: lab-management
    offset: 11
    capacity: 5
    racks: m01
  gpu:
    role: gpu
    nodes: gpu[01-04]
    profile: lab-gpu
    offset: 21
    capacity: 8
    racks: r[01-02]
    per_rack: 2
  spare:
    role: gpu
    nodes: spare01
    state: spare
    profile: lab-gpu
    offset: 41
    capacity: 1
    racks: m01
  ess:
    role: storage
    nodes: ess01
    profile: lab-ess
    offset: 51
    capacity: 1
    racks: m01

bmc:
  firmware:
    gpu: {BMC: 24.09.17, BIOS: 1.5.3}

# Its installer is a stand-in too, which lays the lab's Debian whatever it is asked for.
foreman:
  url: https://foreman.lab.test:8443
  ca_file: /var/lib/rackwright/lab/ca.crt
  os: ubuntu-24.04
  medium: http://10.77.0.1:8080/ubuntu-24.04
  authorized_keys: /var/lib/rackwright/lab/id_ed25519.pub
  timeout_s: 180

fabric: {speed: hdr, switch_ports: 20, rail_optimised: true, storage: shared}

infiniband:
  partitions:
    training: {pkey: 0x10, full: gpu, limited: mgmt}
  syslog_servers: 10.77.0.11
  switches:
    leaf[01-02]: {address: 10.77.0.201}

storage:
  shared: {mount: /shared, kind: scale, block_size_mib: 4}
  scale:
    accept_licence: true
    network: ipoib
    pagepool_gib: 1
    owner:
      cluster: ess.lab.test
      file_system: essfs1
      mount: /gpfs/essfs1
      contacts: ess01.lab.test
      address: 10.77.0.51
      gateways: prt01.lab.test
      pools: {hot: data, cold: cold}
      protocols: {nodes: prt01.lab.test, addresses: [10.77.0.60], shared_root: /gpfs/ces}
      filesets:
        datasets:
          team: vision
          quota_gib: 500
          snapshots: {daily: 7, weekly: 4}
          cold_after_days: 180
          nfs: {clients: 10.77.0.0/24}
          smb: {}
        projects: {}
        vision: {path: projects/vision, team: vision, quota_gib: 100}
        speech: {path: projects/speech, team: speech, quota_gib: 100}
        results: {team: vision, s3_copy: {bucket: datasets}}
        records: {team: speech, worm: {mode: noncompliant}}
        homes: {user_quota_gib: 10, snapshots: {hourly: 24}}
        scratch: {quota_gib: 200}
  ingest:
    every_minutes: 1440  # A run that met a planted fault would be a finding of its own.
    buckets: {team-vision: projects/vision/incoming, team-speech: projects/speech/incoming}
  s3:
    nodes: mgmt[01-03]
    network: data
    buckets:
      datasets: {team: vision, readers: [speech], versioning: true}
      releases: {team: speech, object_lock: {mode: governance, days: 30}}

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
  vision: {gid: 3001}
  speech: {gid: 3002}

users:
  vision-dev: {uid: 2001, teams: [vision]}
  speech-dev: {uid: 2002, teams: [speech]}

mirror:
  apt:
    - {url: "http://10.77.0.1:8080/apt", suites: ./, trusted: true}
    - {url: "http://10.77.0.1:8080/stand-ins", suites: ./, trusted: true}
  conda: http://10.77.0.1:8080/conda
  images: http://10.77.0.1:8080

# The shared file system is a folder on this machine's disk, whose speed no description can give. MPI and training
# use TCP on the management link, which carries 0.047 GB/s. All nodes, and the ranks that poll on them, share two cores.
targets:
  shared_read_gbytes_s: 0.05
  client_read_gbytes_s: 0.02
  read_latency_ms: 50
  mpi_gbytes_s: 0.025
  mpi_latency_us: 20000
  scaling_efficiency: 0.4
  under_peers: 0.6

validation:
  seconds: 2
  file_mib: 32
  readers: 2
  mpi: mvapich
  osu_folder: /opt/mvapich/libexec/osu-micro-benchmarks
  training_device: cpu
