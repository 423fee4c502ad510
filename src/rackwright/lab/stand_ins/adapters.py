"""A stand-in for what the kernel shows of a node's InfiniBand adapters in /sys."""

import shutil
from pathlib import Path

from rackwright.lab import fabric
from rackwright.lab.netfile import node_id
from rackwright.lab.stand_ins import pci
from rackwright.site.cables import End
from rackwright.site.roster import Node

IPOIB = "ib0"
FACTORY = "MT4123 ConnectX6 Mellanox Technologies"
_COUNTERS = ("link_downed", "link_error_recovery", "port_rcv_errors", "port_xmit_data")


def _grouped(guid: int) -> str:
    return ":".join(f"{guid:016x}"[index : index + 4] for index in range(0, 16, 4))


def write_sysfs(host: Node, folder: Path) -> None:
    """As after a boot. The node mounts ``class`` and ``bus`` over its own."""
    shutil.rmtree(folder, ignore_errors=True)
    files = {"class/infiniband_mad/abi_version": "5"}
    net, hcas = fabric.as_built(), host.hardware.hcas
    with_ipoib = [hca for hca in hcas if hca.use == "storage"] or [hca for hca in hcas if hca.use == "compute"][:1]
    for name, hca in zip(host.hardware.port_names(), hcas, strict=True):
        end, device, slot = End(host.name, name), f"class/infiniband/{name}", f"bus/pci/devices/{hca.pci}"
        is_fabric, guid = hca.use != "ethernet", net.guid(end)
        pci.Device(str(hca.pci), pci.MELLANOX, 0x101B, 0x020700 if is_fabric else 0x020000, 4).write(folder)
        files |= {
            f"{device}/node_desc": FACTORY,
            f"{device}/node_guid": _grouped(guid),
            f"{device}/ports/1/gids/0": f"fe80:0000:0000:0000:{_grouped(guid + 1)}",
            f"{device}/ports/1/link_layer": "InfiniBand" if is_fabric else "Ethernet",
            f"{device}/ports/1/phys_state": "5: LinkUp" if is_fabric else "3: Disabled",
            # Only monitoring and the health checks read these. They do not follow the simulator.
            f"{device}/fw_ver": "20.43.1014",
            f"{device}/board_id": "MT_0000000223",
            f"{device}/hca_type": "MT4123",
            f"{device}/ports/1/state": "4: ACTIVE" if is_fabric else "1: DOWN",
            f"{device}/ports/1/rate": "200 Gb/sec (4X HDR)",
            **{f"{device}/ports/1/counters/{counter}": "0" for counter in _COUNTERS},
            f"{device}/ports/1/hw_counters/out_of_buffer": "0",
        }
        if is_fabric:
            files[f"{device}/ibsim"] = f"{node_id(end)} {guid + 1:#018x} {fabric.SERVER}"
        if hca in with_ipoib:
            files[f"{slot}/net/{IPOIB}/dev_port"] = "0"
        (folder / device).mkdir(parents=True)
        (folder / device / "device").symlink_to(f"../../../{slot}")
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(f"{text}\n")
