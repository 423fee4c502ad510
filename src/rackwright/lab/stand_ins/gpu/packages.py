"""Stand-in packages with the names and dependencies of NVIDIA's for Debian, in two versions of the driver."""

import platform
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from rackwright.lab.stand_ins.gpu.node.dcgmi import VERSION as DCGM
from rackwright.lab.stand_ins.package import Package

DRIVERS = ("580.95.05", "580.105.08")
_TOOLS, _FOLDER = "lab-gpu-tools", "usr/lib/lab-gpu"
_UNIT = """\
[Unit]
Description=A stand-in for {name}
After={after}

[Service]
ExecStartPre=/{folder}/run {name}
ExecStart={start}

[Install]
WantedBy=multi-user.target
"""
_ENABLE = "systemctl enable {name}\nsystemctl daemon-reload\nsystemctl try-restart {name}\n"


def _program(name: str, *arguments: str) -> dict[str, str]:
    return {f"usr/bin/{name}": f'#!/bin/sh\nexec /{_FOLDER}/run {" ".join([name, *arguments])} "$@"\n'}


def _service(package: str, version: str, unit: str, *depends: str, **files: str) -> Package:
    """Like most packages of a service, it restarts the service when it is upgraded."""
    after = "sysinit.target" if unit == "nvidia-persistenced" else "nvidia-persistenced.service"
    start = f"/{_FOLDER}/run dcgm-exporter" if unit == "nvidia-dcgm-exporter" else "/usr/bin/sleep infinity"
    files[f"usr/lib/systemd/system/{unit}.service"] = _UNIT.format(name=unit, after=after, folder=_FOLDER, start=start)
    return Package(package, version, (_TOOLS, *depends), files, after_install=_ENABLE.format(name=unit))


def _driver(version: str) -> Iterator[Package]:
    library = "usr/lib/x86_64-linux-gnu/libnvidia-ml.so"
    source = {f"usr/src/nvidia-{version}/dkms.conf": f"PACKAGE_VERSION={version}\n"}
    yield Package("nvidia-kernel-open-dkms", version, ("dkms",), source, after_install="dkms autoinstall\n")
    yield Package(
        *("nvidia-driver-cuda", version, (_TOOLS, f"nvidia-persistenced (= {version}-1)")),
        files={f"{library}.{version}": "", **_program("nvidia-smi"), **_program("nvidia-bug-report.sh")},
        links={f"{library}.1": f"libnvidia-ml.so.{version}"},
    )
    yield _service("nvidia-persistenced", version, "nvidia-persistenced")
    yield _service("nvidia-fabricmanager", version, "nvidia-fabricmanager", **_program("nv-fabricmanager", version))
    yield Package("libnvidia-nscq", version)


def dcgm(version: str) -> list[Package]:
    """DCGM 4 in its parts, related as in its CMakeLists.txt. Its package leaves the service disabled."""
    core = _service("datacenter-gpu-manager-4-core", version, "nvidia-dcgm", **_program("dcgmi"))
    parts = (f"datacenter-gpu-manager-4-{part}" for part in ("cuda12", "cuda13", "proprietary"))
    return [
        replace(core, after_install="", conflicts=("datacenter-gpu-manager",)),
        *(Package(name, version, (f"{core.name} (= {version}-1)",)) for name in parts),
    ]


def packages() -> list[Package]:
    sources = {
        f"{_FOLDER}/node/{path.name}": path.read_text() for path in sorted(Path(__file__).parent.glob("node/*.py"))
    }
    sources[f"{_FOLDER}/run"] = f'#!/bin/sh\nPYTHONPATH=/{_FOLDER} exec python3 -B -P -m node "$@"\n'
    kernel = platform.release()
    return [
        Package(_TOOLS, depends=("python3",), files=sources),
        Package("dkms", depends=(_TOOLS,), files=_program("dkms")),
        Package(f"linux-headers-{kernel.lower()}", files={f"usr/lib/modules/{kernel}/build/Makefile": ""}),
        Package("nvidia-container-toolkit", "1.18.0", (_TOOLS,), _program("nvidia-ctk")),
        *dcgm(DCGM),
        _service("datacenter-gpu-manager-exporter", "4.6.0", "nvidia-dcgm-exporter", "datacenter-gpu-manager-4-core"),
        *(package for version in DRIVERS for package in _driver(version)),
    ]
