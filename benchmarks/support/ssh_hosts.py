"""Many SSH servers on one machine, each with a name and a network of its own. The caller has unshared both."""

import json
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from rackwright.base.paths import content_root
from rackwright.base.waiting import polls
from rackwright.lab import image
from rackwright.lab.access import ensure_key
from rackwright.lab.stand_ins import pci
from rackwright.lab.stand_ins.package import lay_out

_TEXTS = """import json, gpu_evidence as g, health_evidence as h
said = {"query": g.query(), "lspci": g.lspci(), "links": g.nvlink(), "topo": g.topo(), "diag": g.diagnosis()}
print(json.dumps({name: each["text"] for name, each in (said | {"errors": h.nvlink()}).items()} | {"slots": g.SLOTS}))
"""
_PROGRAMS = {
    "nvidia-smi": 'case "$*" in "-q -x") f=query;; "nvlink -s") f=links;; "nvlink -e") f=errors;; topo*) f=topo;; '
    "*) exit;; esac; cat /gpus/$f",
    "lspci": "cat /gpus/lspci",
    "dcgmi": "cat /gpus/diag",
}
_HOST = "hostname {0}; until ip address add {1}/16 dev eth0 2>/dev/null; do sleep 0.1; done; ip link set eth0 up; "
_HOST += "exec chroot {2} /usr/sbin/sshd -D -f /dev/null -h /host_key"


def _shell(script: str) -> None:
    subprocess.run(["sh", "-ec", script], check=True)


def _set_up(root: Path, key: Path) -> str:
    """Return the hosts' public key. Their GPUs' tools print made-up output, at no cost."""
    made = subprocess.run([sys.executable, "-c", _TEXTS], cwd=content_root() / "tests", capture_output=True, check=True)
    texts = json.loads(made.stdout)
    for slot in texts.pop("slots"):
        pci.Device(slot, pci.NVIDIA, 0x2330, 0x030200, 5).write(root / "sys")
    files = {f"gpus/{name}": text for name, text in texts.items()} | {"root/.ssh/authorized_keys": ensure_key(key)}
    files |= {f"usr/local/bin/{name}": f"#!/bin/sh\n{script}\n" for name, script in _PROGRAMS.items()}
    lay_out(root, files | {"etc/sudoers.d/names": "Defaults !fqdn\n", "etc/nsswitch.conf": "hosts: files\n"})
    _shell(f"cd {root}; mount -t proc proc proc; mount -t tmpfs none dev; mkdir -p run/sshd dev/shm")
    _shell(f"cd {root}/dev; mknod -m 666 null c 1 3; mknod -m 666 urandom c 1 9")
    return ensure_key(root / "host_key")


@contextmanager
def booted(scratch: Path, count: int) -> Iterator[list[str]]:
    """Yield the hosts' addresses. ssh knows their key, and the way in."""
    addresses, layers = [f"10.76.{1 + n // 200}.{1 + n % 200}" for n in range(count)], scratch / "layers"
    with ExitStack() as stack:
        _shell(f"mount --make-rprivate /; mkdir {layers}; mount -t tmpfs none {layers}")
        stack.callback(_shell, f"umount --lazy {layers}")
        _shell(
            f"cd {layers}; mkdir u w root; mount -t overlay none -o lowerdir={image.build()},upperdir=u,workdir=w root"
        )
        known = f"* {_set_up(layers / 'root', scratch / 'key')}\n"
        lay_out(scratch, {"known": known, "ssh": f"IdentityFile {scratch}/key\nGlobalKnownHostsFile {scratch}/known\n"})
        _shell(f"mount --bind {scratch}/ssh /etc/ssh/ssh_config; ip link add hub type bridge")
        _shell("ip address add 10.76.0.1/16 dev hub; ip link set hub up")
        for number, address in enumerate(addresses, 1):
            script = _HOST.format(f"gpu{number:03}", address, layers / "root")
            host = stack.enter_context(subprocess.Popen(["unshare", "--net", "--uts", "sh", "-c", script]))
            stack.callback(host.kill)
            any(
                Path(f"/proc/{host.pid}/ns/net").readlink() != Path("/proc/self/ns/net").readlink()
                for _ in polls(10, 0.01)
            )
            _shell(f"ip link add v{number} master hub up type veth peer name eth0 netns {host.pid}")
        scan = ["ssh-keyscan", "-t", "ed25519", addresses[-1]]
        any(subprocess.run(scan, capture_output=True, check=False).stdout for _ in polls(30, 0.5))
        yield addresses
