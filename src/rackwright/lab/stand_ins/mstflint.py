"""Stand-ins for mstlink and mstconfig on a ConnectX-6 with an optical HDR cable, and the faults that they can show."""

from functools import partial
from pathlib import Path

from rackwright.lab import home
from rackwright.lab.fault import Fault
from rackwright.lab.stand_ins.package import Package

# A fault is a file beside the device's own in /sys, so a reboot repairs it.
_START = """#!/bin/sh
device=/sys/bus/pci/devices/$2
if [ "$1" != -d ] || [ ! -d "$device" ]; then
  echo "-E- Failed to open device: \\"$2\\", No such file or directory" >&2
  exit 1
fi
value() { cat "$device/lab-$1" 2>/dev/null || echo "$2"; }
"""
_LINK = """green=$(printf '\\033[32m') plain=$(printf '\\033[0m')
cat <<END

Operational Info
----------------
State                           : ${green}Active${plain}
Physical state                  : ${green}LinkUp${plain}
Speed                           : ${green}IB-HDR${plain}
Width                           : ${green}4x${plain}

Troubleshooting Info
--------------------
Status Opcode                   : ${green}0${plain}
Group Opcode                    : ${green}N/A${plain}
Recommendation                  : ${green}No issue was observed${plain}

Module Info
-----------
Identifier                      : QSFP28
Vendor Name                     : Mellanox
Vendor Part Number              : MFS1S00-H010V
Vendor Serial Number            : LAB$(echo "$(uname -n) $2" | cksum | cut -d' ' -f1)
FW Version                      : 38.100.121
Temperature [C]                 : 48 [-10..80]

Physical Counters and BER Info
------------------------------
Time Since Last Clear [Min]     : 60.0
Symbol Errors                   : 0
Symbol BER                      : $(value ber 15E-255)
Effective Physical Errors       : 0
Effective Physical BER          : $(value ber 15E-255)
Raw Physical Errors Per Lane    : 1804,2210,1377,1952
Raw Physical BER                : 1E-11
Link Down Counter               : 0
Link Error Recovery Counter     : 0

END
"""
_CONFIG = """row() { printf '%s       %-48s%-20s%-20s%-20s\\n' "$([ "$2" = "$3" ] && echo ' ' || echo '*')" "$@" "$3"; }
printf '\\nDevice #1:\\n----------\\n\\nDevice type:        ConnectX6\\nDevice:             %s\\n\\n' "$2"
printf '%-56s%-20s %-20s %-20s\\n' Configurations: Default Current 'Next Boot'
row NUM_OF_VFS 0 0
row SRIOV_EN 'False(0)' 'False(0)'
row PCI_WR_ORDERING 'per_mkey(0)' "$(value ordering 'per_mkey(0)')"
row LINK_TYPE_P1 'IB(1)' 'IB(1)'
"""
PACKAGE = Package("mstflint", "99", files={"usr/bin/mstlink": _START + _LINK, "usr/bin/mstconfig": _START + _CONFIG})
"""Its version puts it before Debian's, which finds no adapter."""


def _file(key: str, name: str) -> Path:
    return home.node_folder(name) / "sys/bus/pci/devices" / str(home.host(name).hardware.hcas[0].pci) / f"lab-{key}"


def _fault(victim: str, code: str, key: str, bad: str) -> Fault:
    """It is in the node's first adapter."""
    file = partial(_file, key)
    return Fault(
        "infiniband", victim, code, lambda name: file(name).write_text(bad), lambda name: file(name).unlink(True)
    )


FAULTS = {
    "cable-bit-errors": _fault("gpu01", "cable.errors", "ber", "3E-10"),
    "adapter-setting": _fault("gpu02", "firmware.differs", "ordering", "force_relax(1)"),
}
