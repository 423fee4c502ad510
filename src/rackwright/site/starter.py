"""Writes a new description, with its networks and fabric sized for a number of nodes."""

from ipaddress import IPv4Network
from math import ceil

from rackwright.site.fabric import fit
from rackwright.site.hardware import Profile, shipped_profile
from rackwright.site.model import FORMAT, Fabric

MAX_NODES = 8192
SCHEMA_FILE = ".cluster.schema.json"  # Ansible does not take a hidden file for an inventory.
_GPU_OFFSET = 32
_OFED = "\ninfiniband: {driver: doca-ofed}  # NDR needs NVIDIA's OpenSM, from its DOCA repository."
_SWITCHES = {"edr": ("edr", 36), "hdr": ("hdr", 40), "ndr": ("ndr", 64)}


def _fabric(hardware: Profile, capacity: int) -> Fabric:
    speed, ports = _SWITCHES[hardware.ports("compute")[0].speed]
    for levels in (2, 3):
        storage = "separate" if hardware.ports("storage") else "shared"
        shape = {"speed": speed, "switch_ports": ports, "levels": levels, "rail_optimised": True, "storage": storage}
        fabric = Fabric.model_validate(shape)
        if (size := fit(fabric, [(hardware, capacity)])).fits:
            return fabric
    raise ValueError(
        f"{capacity} nodes need {size.leaves} leaves, and three levels of {ports}-port switches "
        f"join at most {size.most_leaves}"
    )


def _span(prefix: str, count: int, width: int) -> str:
    return f"{prefix}[{1:0{width}}-{count:0{width}}]" if count > 1 else f"{prefix}{1:0{width}}"


def _with_room(hardware: Profile, nodes: int) -> int:
    """A quarter more, in whole leaves of 32, or as much of that as needs no further level of switches."""
    least = ceil(nodes / 32) * 32
    fabric = _fabric(hardware, least)
    wanted = min(ceil(1.25 * nodes / 32) * 32, MAX_NODES)
    return next(capacity for capacity in range(wanted, 0, -32) if fit(fabric, [(hardware, capacity)]).fits)


def starter(name: str, profile: str, nodes: int, capacity: int | None = None) -> str:
    """Raise ValueError with the arithmetic if no fat tree holds that many nodes."""
    hardware = shipped_profile(profile)
    capacity = capacity or _with_room(hardware, nodes)
    fabric = _fabric(hardware, capacity)
    # A subnet cannot be widened in service, so it gets room for twice the capacity.
    bits = max(8, (_GPU_OFFSET + 2 * capacity + 1).bit_length())
    management, bmc, ipoib = (IPv4Network(f"10.{second}.0.0/{32 - bits}") for second in (10, 11, 12))
    per_rack = min(4, 40 // (hardware.rack_units or 10))
    racks = _span("r", ceil(nodes / per_rack), max(2, len(str(capacity // per_rack))))
    driver = "580.95.05"  # The last branch that drives a V100, and it drives every newer GPU.
    # A V100 needs nvidia-peermem for GPUDirect RDMA, and Ubuntu 24.04's own kernel cannot load it.
    system = "ubuntu-22.04" if hardware.gpus and hardware.gpus.architecture == "volta" else "ubuntu-24.04"
    ofed = _OFED if fabric.speed == "ndr" else ""
    return f"""\
# yaml-language-server: $schema={SCHEMA_FILE}
---
format: {FORMAT}
name: {name}
domain: {name}.example.com
# For AWX or a second operator, use a folder or an s3:// address that every controller reaches.
state_url: ~/.local/state/rackwright/{name}
ssh_user: ops
dns_servers: []
time_servers: []
takeover: []  # Add ethernet, once the ports below are right, to replace the installer's netplan file.

versions: {{os: {system}, nvidia_driver: {driver}, kubernetes: 1.34.3}}
# The nodes need NVIDIA's repository: see gpu.repository. DGX OS has it. Repair resets and reboots faulty GPU nodes.
layers: {{gpu: managed, monitoring: managed, repair: managed}}

networks:
  management: {{cidr: {management}, gateway: {management[1]}, vlan: 10, speed_gbits_s: 10}}
  bmc: {{cidr: {bmc}, gateway: {bmc[1]}, vlan: 11}}
  ipoib: {{cidr: {ipoib}}}
  pods: {{cidr: 10.128.0.0/{24 - bits}}}
  services: {{cidr: 10.96.0.0/16}}

profiles:
  management-server:  # Put your own servers' port and drives here.
    interfaces: {{management: eno1}}
    data_disks: [/dev/nvme1n1, /dev/nvme2n1]

racks: [m01, "{racks}"]
groups:
  mgmt:
    role: management
    nodes: mgmt[01-03]
    profile: management-server
    offset: 10
    capacity: 7
    racks: m01
  gpu:
    role: gpu
    nodes: {_span("gpu", nodes, max(3, len(str(capacity))))}
    profile: {profile}
    offset: {_GPU_OFFSET}
    capacity: {capacity}  # The spines are sized for this. Up to it, new nodes move no cable.
    racks: {racks}
    per_rack: {per_rack}
    data_disks: []  # Blank drives named here become local scratch.

fabric:
  speed: {fabric.speed}
  switch_ports: {fabric.switch_ports}
  levels: {fabric.levels}
  rail_optimised: true
  storage: {fabric.storage}{ofed}

storage:
  shared: {{mount: /shared}}
  s3: {{nodes: "mgmt[01-03]"}}

kubernetes: {{address: {management[9]}}}
teams:
  research: {{gid: 3001}}
"""
