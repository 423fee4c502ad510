"""All that can be learnt of a node without load, in one call."""

import grp
import hashlib
import http.client
import json
import os
import platform
import pwd
import re
import shutil
import socket
import ssl
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from rackwright.node.probes.rdma_settings import no_rdma

STAND_INS = Path("/etc/rackwright/stand-ins")


def output(*command: str) -> str:
    return subprocess.run(command, capture_output=True, text=True, timeout=15, check=True).stdout


def _os() -> str:
    release = platform.freedesktop_os_release()
    return f"{release['ID']}-{release.get('VERSION_ID')}"


def _cores() -> int:
    return len({path.read_text() for path in Path("/sys/devices/system/cpu").glob("cpu*/topology/core_cpus_list")})


def _pci() -> dict[str, dict[str, str]]:
    devices = Path("/sys/bus/pci/devices").iterdir()
    return {device.name: {key: (device / key).read_text().strip() for key in ("vendor", "class")} for device in devices}


def _speeds() -> dict[str, int]:
    speeds = {}
    for file in Path("/sys/class/net").glob("*/speed"):
        with suppress(OSError):  # A port with no link has no speed.
            speeds[file.parent.name] = int(file.read_text())
    return speeds


def _drives() -> list[str]:
    """A BMC's virtual media are on USB, and NVMe's multipath hides a second device for each namespace."""
    return sorted(
        disk.name
        for disk in Path("/sys/block").glob("*")
        if (disk / "device").exists() and "/usb" not in str(disk.resolve())
        if not any(flag.exists() and int(flag.read_text()) for flag in (disk / "removable", disk / "hidden"))
    )


def _users(names: list[str]) -> dict[str, Any]:
    users = {}
    for name in names:
        with suppress(KeyError):
            entry = pwd.getpwnam(name)
            users[name] = {"uid": entry.pw_uid, "gids": os.getgrouplist(name, entry.pw_gid)}
    return users


def _groups(names: list[str]) -> dict[str, int]:
    groups = {}
    for name in names:
        with suppress(KeyError):
            groups[name] = grp.getgrnam(name).gr_gid
    return groups


def _clock() -> dict[str, Any]:
    if not shutil.which("chronyc"):
        answer = output("timedatectl", "show", "--value", "--property=NTPSynchronized")
        return {"synchronised": answer.strip() == "yes", "offset_s": None}
    try:
        fields = output("chronyc", "-n", "-c", "tracking").strip().split(",")
    except subprocess.CalledProcessError:
        return {"synchronised": False, "offset_s": None}
    return {"synchronised": fields[-1] != "Not synchronised", "offset_s": float(fields[4]), "stratum": int(fields[2])}


def _unattended_upgrades() -> bool:
    shown = output("apt-config", "dump", "--format=%f=%v%n", "APT::Periodic")
    settings = dict(line.split("=", 1) for line in shown.splitlines())
    return (
        settings.get("APT::Periodic::Enable") != "0" and settings.get("APT::Periodic::Unattended-Upgrade", "0") != "0"
    )


def _unheld_kernels() -> list[str]:
    rows = output("dpkg-query", "--show", "--showformat=${Package} ${Status}\\n").splitlines()
    return [row.split()[0] for row in rows if row.startswith("linux-image-") and row.endswith(" install ok installed")]


def _trusted() -> list[str]:
    certificates = ssl.create_default_context().get_ca_certs(binary_form=True)
    return [hashlib.sha256(certificate).hexdigest() for certificate in certificates]


def _s3_server(name: str, port: int) -> dict[str, Any]:
    connection = http.client.HTTPSConnection(name, port, timeout=5)
    try:
        connection.request("GET", "/minio/health/live")
        certificate: Any = connection.sock.getpeercert()
        expires = ssl.cert_time_to_seconds(certificate["notAfter"])
        status = connection.getresponse().status
    except OSError as error:
        return {"live": False, "cause": str(error)}
    return {"live": status == 200, "cause": f"HTTP {status}", "certificate_days": (expires - time.time()) / 86400}


def _routing() -> dict[str, str]:
    """The engine that last routed each fabric, if this node's OpenSM has ever been its master."""
    engines = {}
    for log in Path("/var/log/rackwright-opensm").glob("*.log"):
        with log.open(errors="replace") as lines:
            for line in lines:
                if "tables configured" in line and (used := re.search(r"(\S+) tables configured on all", line)):
                    engines[log.stem] = used[1]
    return engines


def _ingest() -> dict[str, str]:
    def show(name: str, kind: str) -> str:
        return output("systemctl", "show", "--value", f"--property={name}", f"rackwright-ingest.{kind}").strip()

    return {"timer": show("ActiveState", "timer"), "result": show("Result", "service")}


def gpu_processes() -> list[str]:
    query = ("nvidia-smi", "--query-compute-apps=pid", "--format=csv,noheader")
    return re.findall(r"^\d+$", output(*query), re.MULTILINE) if shutil.which("nvidia-smi") else []


def gather(probes: dict[str, Callable[[], Any]]) -> dict[str, Any]:
    facts: dict[str, Any] = {"failed": {}}
    for name, probe in probes.items():
        try:
            facts[name] = probe()
        except Exception as error:  # One broken service must not hide the other facts.
            facts["failed"][name] = f"{error} {getattr(error, 'stderr', None) or ''}".strip()
    return facts


HARDWARE: dict[str, Callable[[], Any]] = {
    "hostname": socket.gethostname,
    "os": _os,
    "kernel": platform.release,
    "boot_id": lambda: Path("/proc/sys/kernel/random/boot_id").read_text().strip(),
    "serial": lambda: Path("/sys/class/dmi/id/product_serial").read_text().strip(),
    "cpu_cores": _cores,
    "memory_gib": lambda: os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30,
    "pci": _pci,
    "links": lambda: json.loads(output("ip", "--json", "--details", "address")),
    "speeds_mbits_s": _speeds,
    "drives": _drives,
}


def main(
    users: list[str], groups: list[str], s3_server: tuple[str, int] | None, adapters: dict[str, dict[str, Any]]
) -> dict[str, Any]:
    from ansible_collections.rackwright.cluster.plugins.module_utils import hcas, pending

    probes: dict[str, Callable[[], Any]] = {
        "mounts": lambda: json.loads(output("findmnt", "-Jl", "-o", "TARGET,FSTYPE,OPTIONS,LABEL"))["filesystems"],
        "users": lambda: _users(users),
        "groups": lambda: _groups(groups),
        "clock": _clock,
        "sshd": lambda: dict(line.partition(" ")[::2] for line in output("sshd", "-T").splitlines()),
        "unattended_upgrades": _unattended_upgrades,
        "unheld_kernels": _unheld_kernels,
        "trusted": _trusted,
        "tools": lambda: {tool: bool(shutil.which(tool)) for tool in ("fio", "iperf3", "ib_write_bw")},
        "s3_server": lambda: _s3_server(*s3_server) if s3_server else None,
        "hcas": lambda: {name: hcas.find(planned, hcas.present()) for name, planned in adapters.items()},
        "rdma_ports": hcas.present,
        "stale_hca_settings": lambda: [str(path) for path in hcas.stale(list(adapters.values()), hcas.present())],
        "no_rdma": lambda: list(no_rdma([hcas.NCCL, hcas.UCX], set())),
        "routing": _routing,
        "ingest": _ingest,
        "gpu_processes": gpu_processes,
        "pending": pending.outstanding,
        "stand_ins": lambda: STAND_INS.read_text().split() if STAND_INS.exists() else [],
    }
    return gather(HARDWARE | probes)
