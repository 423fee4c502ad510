"""Runs probes on the nodes through testinfra, with the site's own connection settings."""

import base64
import io
import json
import os
import resource
import shlex
import time
import zipfile
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from testinfra.backend.base import CommandResult
from testinfra.utils.ansible_runner import AnsibleRunner

from rackwright.adapters.connection import fill_in
from rackwright.base import node_code
from rackwright.base.errors import UsageError
from rackwright.base.paths import PACKAGE, content_root
from rackwright.site import Site
from rackwright.state import hostkeys
from rackwright.state.store import state_folder

T = TypeVar("T")
WORKERS = 64
# A node that dies closes no connection, so ssh gives it up after two minutes of silence. A site's options come first.
_SSH_OPTIONS = " -o BatchMode=yes -o ServerAliveInterval=30"
PROBES = PACKAGE / "node/probes"
# The probe is imported from a ZIP file in memory, so it runs where the disk is full, and leaves nothing behind.
_LOADER = """
import base64, importlib, json, sys, tempfile, zipfile
archive = tempfile.TemporaryFile(dir="/dev/shm")
archive.write(base64.b64decode(sys.argv[2]))
archive.flush()
arguments = json.loads(zipfile.ZipFile(archive).read("arguments.json"))
sys.path.insert(0, f"/proc/self/fd/{archive.fileno()}")
print("\\n" + json.dumps(importlib.import_module(sys.argv[1]).main(**arguments)))
"""


def probe_command(name: str, arguments: dict[str, Any]) -> list[str]:
    """Return the command that runs a probe on a node that has only Python."""
    module, packed = f"rackwright.node.probes.{name}", io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for path, text in (node_code.files(module) | {"arguments.json": json.dumps(arguments)}).items():
            archive.writestr(path, text)
    return ["python3", "-I", "-c", _LOADER, module, base64.b64encode(packed.getvalue()).decode()]


class Remote:
    def __init__(self, site: Site) -> None:
        os.environ.setdefault("ANSIBLE_CONFIG", str(content_root() / "ansible.cfg"))
        hostkeys.refresh(site.cluster.state_url)
        self._runner = AnsibleRunner(str(site.folder))
        try:
            self._runner.get_hosts()
        except AssertionError as error:  # This is how testinfra reports a failed command.
            raise UsageError(f"ansible-inventory cannot read {site.folder}: {error}") from None
        hostvars = self._runner.inventory["_meta"].get("hostvars", {})
        self._unusable = fill_in(site.folder, {n.name: hostvars[n.name] for n in site.nodes if n.name in hostvars})
        # Every client of a load test holds an ssh process with its pipes.
        _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))

    def _run(self, host: str, command: str) -> CommandResult:
        connection = self._runner.get_host(host, ssh_identity_file=os.environ.get("ANSIBLE_PRIVATE_KEY_FILE"))
        if _SSH_OPTIONS not in connection.backend.ssh_extra_args:
            connection.backend.ssh_extra_args += _SSH_OPTIONS
        done: CommandResult = connection.run(command)
        return done

    def boot_id(self, host: str) -> str:
        """Return the id of the host's present boot, or nothing if it does not answer."""
        try:
            return _last_line(self._run(host, "cat /proc/sys/kernel/random/boot_id").stdout)
        except RuntimeError:  # ssh itself failed.
            return ""

    def probe(self, host: str, name: str, limit_s: int, /, **arguments: Any) -> dict[str, Any]:
        """Run ``node/probes/NAME.py`` as root. Return its answer, or ``{"error": ...}``."""
        if host in self._unusable:
            return {"error": f"cannot be reached: {self._unusable[host]}", "code": "host.unreachable"}
        # timeout ends the probe's children too.
        command = shlex.join(["sudo", "-n", "timeout", "--kill-after=5", str(limit_s), *probe_command(name, arguments)])
        try:
            done = self._run(host, command)
        except RuntimeError as error:  # ssh itself failed.
            return {"error": f"cannot be reached: {_last_line(error.args[0].stderr)}", "code": "host.unreachable"}
        if done.rc in (124, 137):
            return {"error": f"the {name} probe gave no answer within {limit_s} s"}
        if done.rc:
            code = "host.unreachable" if done.stderr.startswith("sudo:") else "evidence.missing"
            return {"error": f"the {name} probe failed: {_last_line(done.stderr)}", "code": code}
        answer: dict[str, Any] = json.loads(_last_line(done.stdout))
        return answer


class Undescribed(Remote):
    """Hosts that are in no site yet. Their keys are verified as a site's are, and new ones go to its state."""

    def __init__(self, logins: dict[str, dict[str, Any]], state_url: str, accepts_new_keys: bool) -> None:
        os.environ.setdefault("ANSIBLE_CONFIG", str(content_root() / "ansible.cfg"))
        hostkeys.refresh(state_url)
        options = hostkeys.ssh_arguments(state_url)
        if accepts_new_keys:
            if not (folder := state_folder(state_url)):
                raise UsageError("--accept-new-host-keys needs a state_url that is a folder")
            folder.mkdir(0o700, parents=True, exist_ok=True)
            options = f"-o StrictHostKeyChecking=accept-new -o HashKnownHosts=no {options}"
        hostvars = {host: own | {"ansible_ssh_extra_args": options} for host, own in logins.items()}
        self._runner, self._unusable = AnsibleRunner(), {}
        self._runner.inventory = {"all": {"hosts": list(logins)}, "_meta": {"hostvars": hostvars}}


def _last_line(text: str) -> str:
    return text.strip().rpartition("\n")[2]


def in_parallel(work: Callable[[T], Any], items: Iterable[T], workers: int | None = WORKERS) -> dict[T, Any]:
    """With ``workers=None``, all run at once."""
    items = list(items)
    with ThreadPoolExecutor(workers or len(items) or 1) as pool:
        return dict(zip(items, pool.map(work, items), strict=True))


def common_start(clients: int) -> float:
    """A moment by which that many SSH logins will be through."""
    return time.time() + 2 + clients / 20
