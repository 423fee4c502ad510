"""Runs probes on the nodes through testinfra, with the site's own connection settings."""

import base64
import json
import os
import resource
import shlex
import time
import zlib
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

from testinfra.utils.ansible_runner import AnsibleRunner

from rackwright.collect.connection import fill_in
from rackwright.errors import UsageError
from rackwright.paths import content_root
from rackwright.site import Site
from rackwright.state import hostkeys

T = TypeVar("T")
WORKERS = 64
# The parts of the modules' code, and the other probes, that each probe imports.
_SHARED = {"facts": ("pending", "hcas"), "fabric": ("diags",), "roce": ("rails",), "gpus": ("gpus",)}
_BESIDE = {"job_pods": ("agent", "kubernetes"), "gpu_samples": ("gpus",)}
_LOADER = """
import base64, json, sys, types, zlib
sources, arguments = json.loads(zlib.decompress(base64.b64decode(sys.argv[1])))
for name, source in sources.items():
    module = sys.modules[name] = types.ModuleType(name)
    exec(compile(source, name, "exec"), module.__dict__)
print("\\n" + json.dumps(module.main(**arguments)))
"""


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

    def probe(self, host: str, name: str, limit_s: int, /, **arguments: Any) -> dict[str, Any]:
        """Run ``probes/NAME.py`` as root. Return its answer, or ``{"error": ...}``."""
        if host in self._unusable:
            return {"error": f"cannot be reached: {self._unusable[host]}", "code": "host.unreachable"}
        files = [content_root() / f"plugins/module_utils/rackwright_{shared}.py" for shared in _SHARED.get(name, ())]
        files += [Path(__file__).parent / f"probes/{probe}.py" for probe in (*_BESIDE.get(name, ()), name)]
        payload = json.dumps([{file.stem: file.read_text() for file in files}, arguments])
        packed = base64.b64encode(zlib.compress(payload.encode())).decode()
        # timeout ends the probe's children too.
        command = shlex.join(
            ["sudo", "-n", "timeout", "--kill-after=5", str(limit_s), "python3", "-I", "-c", _LOADER, packed]
        )
        connection = self._runner.get_host(host, ssh_identity_file=os.environ.get("ANSIBLE_PRIVATE_KEY_FILE"))
        if "BatchMode" not in connection.backend.ssh_extra_args:
            connection.backend.ssh_extra_args += " -o BatchMode=yes"
        try:
            done = connection.run(command)
        except RuntimeError as error:  # ssh itself failed.
            return {"error": f"cannot be reached: {_last_line(error.args[0].stderr)}", "code": "host.unreachable"}
        if done.rc in (124, 137):
            return {"error": f"the {name} probe gave no answer within {limit_s} s"}
        if done.rc:
            code = "host.unreachable" if done.stderr.startswith("sudo:") else "evidence.missing"
            return {"error": f"the {name} probe failed: {_last_line(done.stderr)}", "code": code}
        answer: dict[str, Any] = json.loads(_last_line(done.stdout))
        return answer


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
