"""Made-up answers of the probe ``signs``, in the tools' formats, and the ways to spoil them."""

import json

from gpu_evidence import SLOTS, said

HOPPER = {"Replay Errors": 0, "Recovery Errors": 0, "CRC Errors": 0}
BLACKWELL = {"Tx packets": 90, "Rx Errors": 0, "Link recovery failed events": 0, "Effective BER": "15e-255"}
BLACKWELL |= {"Symbol Errors": 0, "FEC Errors - 0": 7000}
BOOT = "System Event BIOS | OEM System boot event | Asserted"


def nvlink(changes=(), counters=HOPPER):
    """The changes are to link 2 of GPU 1."""
    lines = []
    for index in range(8):
        lines.append(f"GPU {index}: NVIDIA H100 80GB HBM3 (UUID: GPU-{index})")
        for link in range(3):
            own = counters | dict(changes if (index, link) == (1, 2) else ())
            lines += [*(f"\t Link {link}: {name}: {count}" for name, count in own.items()), ""]
    return said("\n".join(lines))


def mlxlink(changes=()):
    """A value of None takes the line away."""
    fields = {
        "State": "\x1b[32mActive\x1b[0m",
        "Recommendation": "No issue was observed",
        "Vendor Part Number": "MMA4Z00-NS400",
        "Vendor Serial Number": "MT2300CABLE1",
        "FW Version": "47.171.1",
        "Temperature [C]": "51 [-5..75]",
        "Symbol Errors": 3,
        "Symbol BER": "2E-17",
        "Effective Physical Errors": 40,
        "Effective Physical BER": "4E-16",
        "Raw Physical BER": "2E-8",
    } | dict(changes)
    return said("".join(f"{name:<32}: {value}\n" for name, value in fields.items() if value is not None))


def mlxconfig(ordering="per_mkey(0)"):
    rows = ["Configurations:  Default  Current  Next Boot", " RO  NUM_OF_PF  1  1  1", "*  NUM_OF_VFS  0  0  8"]
    return said("\n".join([*rows, f"*  PCI_WR_ORDERING  per_mkey(0)  {ordering}  {ordering}", ""]))


def smart_log(**changes):
    log = {"critical_warning": 0, "temperature": 310, "avail_spare": 100, "percent_used": 2, "media_errors": 1}
    return said(json.dumps(log | {"warning_temp_time": 0, "critical_comp_time": 0} | changes, indent=2))


def bmc(*later, free=8000):
    events = [BOOT, "Power Supply PSU2 | Power Supply AC lost | Asserted", BOOT, *later]
    rows = "".join(f"{n:4x} | 01/02/26 | 10:00:{n:02d} UTC | {event}\n" for n, event in enumerate(events, 1))
    info = f"SEL Information\nEntries          : {len(events)}\nFree Space       : {free} bytes \n"
    return {"interface": "open", "info": said(info), "events": said(rows), "asked_for": 200}


def _reading(host, seconds):
    slots = list(SLOTS) if host.hardware.gpus else []
    link = {"lost": False, "pcie_replays": 3, "pcie_max_generation": 5, "pcie_max_width": 16}
    gpus = [{"pci": pci, "uuid": f"GPU-{n}", "serial": f"165000{n}", **link} for n, pci in enumerate(slots)]
    adapter = {"pci": "0000:18:00.0", "model": "MCX75310", "serial": "MT2300CARD1", "psid": "MT_0000000838"}
    adapter |= {"firmware": "28.43.1014", "interfaces": ["ib0"], "mlxlink": mlxlink(), "mlxconfig": mlxconfig()}
    drive = {"pci": "0000:50:00.0", "model": "PM1733", "serial": "S5DRIVE1", "firmware": "EPK9", "state": "live"}
    aer = {"correctable": 2, "nonfatal": 1, "fatal": 0, "rate_gt_s": 32.0, "width": 16}
    return {
        "failed": {},
        "boot_id": "first",
        "monotonic_s": seconds,
        "aer": {pci: aer | {"kinds": {"RxErr": 2, "UnsupReq": 1}} for pci in (adapter["pci"], *slots)},
        "memory": {"mc0/dimm0": {"label": "CPU0_DIMM_A1", "corrected": 4, "uncorrected": 0}},
        "links": {
            "eno1": {"physical": True, "up": True, "counters": {"carrier_down_count": 1}},
            "mlx5_0": {"physical": True, "up": True, "counters": {"link_downed": 1, "link_error_recovery": 0}},
        },
        "gpus": {"slots": slots} | ({"listed": gpus, "nvlink": nvlink()} if slots else {}),
        "adapters": {"mlx5_0": adapter},
        "drives": {"nvme0": drive | {"smart_log": smart_log()}},
        "bmc": bmc(),
        "settings": {"BIOS version": "1.10", "SMT": "on"},
        "dmi": {"failure": None, "dimms": [{"speed": "4800 MT/s", "ecc": True}]},
        "parts": [{"kind": "system", "place": "chassis", "model": "DGXH100", "serial": host.serial, "firmware": None}],
    }


def healthy(host):
    return {f"signs/{host.name}": _reading(host, 100.0), f"signs-after/{host.name}": _reading(host, 220.0)}


BEFORE, AFTER = "signs/gpu01", "signs-after/gpu01"
CABLE, DRIVE = (AFTER, "adapters", "mlx5_0", "mlxlink"), (AFTER, "drives", "nvme0", "smart_log")
# Where the evidence is spoilt and how, and then the one result that must fail.
FAULTS = [
    ((AFTER, "gpus", "nvlink"), nvlink({"CRC Errors": 2}), "nvlink-errors", "gpu01", "gpu.nvlink_errors"),
    ((AFTER, "gpus", "listed", 1, "pcie_replays"), 66, "pcie-replays", "gpu01", "gpu.pcie_replays"),
    ((AFTER, "aer", SLOTS[1], "nonfatal"), 2, "pcie-errors", "gpu01", "pcie.errors"),
    ((AFTER, "links", "mlx5_0", "counters", "link_downed"), 2, "link-flaps", "gpu01", "link.flaps"),
    (CABLE, mlxlink({"Symbol BER": "3E-11"}), "cable-health", "gpu01", "cable.errors"),
    (CABLE, mlxlink({"Temperature [C]": "78 [-5..75]"}), "cable-health", "gpu01", "cable.temperature"),
    (DRIVE, smart_log(media_errors=2), "drive-health", "gpu01", "drive.failing"),
    (DRIVE, smart_log(warning_temp_time=1), "drive-health", "gpu01", "drive.temperature"),
    ((AFTER, "memory", "mc0/dimm0", "corrected"), 5, "memory-errors", "gpu01", "memory.errors"),
    ((AFTER, "bmc"), bmc("Fan FAN3 | Lower Critical going low  | Asserted"), "bmc-events", "gpu01", "bmc.event"),
    ((BEFORE, "settings", "SMT"), "off", "firmware-settings", "gpu01", "firmware.differs"),
]
