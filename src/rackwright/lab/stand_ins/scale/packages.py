"""Stand-in packages with the names of IBM's, in two versions."""

from pathlib import Path

from rackwright.adapters.scale.shell import BIN
from rackwright.lab.stand_ins.package import Package
from rackwright.lab.stand_ins.scale.node.tools import NAMES

VERSIONS = ("5.2.3", "6.0.0")
_FOLDER = "usr/lib/lab-scale"
_UNITS = {
    "gpfs": f"Type=oneshot\nRemainAfterExit=yes\nExecStart={BIN}/mmautoload\n[Install]\nWantedBy=multi-user.target",
    "lab-mmfsd": f"Type=notify\nExecStart={BIN}/mmfsd\nExecStopPost=-{BIN}/mmfsdown",
}


def base_files() -> dict[str, str]:
    files = {f"{_FOLDER}/node/{p.name}": p.read_text() for p in sorted(Path(__file__).parent.glob("node/*.py"))}
    for name in (*NAMES, "mmbuildgpl", "mmfsd", "mmfsdown", "mmautoload", "mmremote"):
        files[f"{BIN[1:]}/{name}"] = f'#!/bin/sh\nPYTHONPATH=/{_FOLDER} exec python3 -S -P -m node {name} "$@"\n'
    return files | {"var/mmfs/tmp/.keep": "", "var/mmfs/ssl/keyServ/tmp/.keep": ""}


def packages() -> list[Package]:
    units = {
        f"usr/lib/systemd/system/{name}.service": f"[Unit]\nDescription=A stand-in\n[Service]\n{text}\n"
        for name, text in _UNITS.items()
    }
    enable = "systemctl enable gpfs\nsystemctl daemon-reload\n"
    return [
        *(Package("gpfs.base", v, ("python3",), base_files() | units, after_install=enable) for v in VERSIONS),
        *(Package(name, v) for name in ("gpfs.gpl", "gpfs.msg.en-us", "gpfs.license.da") for v in VERSIONS),
        *(Package(name) for name in ("gpfs.gskit", "make", "g++", "numactl")),  # Nothing is compiled.
    ]
