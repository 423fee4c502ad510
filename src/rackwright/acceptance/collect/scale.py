"""Asks each node about its Storage Scale daemon, and one of them about the file system."""

import shlex
import subprocess
from pathlib import Path
from typing import Any

from rackwright.acceptance.collect.collector import Collector
from rackwright.adapters.remote import in_parallel
from rackwright.adapters.scale.shell import BIN
from rackwright.plan.storage_variables import OWNER_HOST, device, owner_host

_OWNER_SECONDS = 300
_USAGE_OPTIONS = {"mmdf": ("-Y",), "mmlsfileset": ("-L", "-Y")}


def read_state(collector: Collector) -> dict[str, Any]:
    def probe(host: str) -> dict[str, Any]:
        return collector.obstacle(host) or collector.remote.probe(host, "scale", 200)

    return {f"scale/{host}": answer for host, answer in in_parallel(probe, collector.facts).items()}


def _on_owner(inventory: Path, command: str, file_system: str) -> dict[str, Any]:
    """Run one command on the owning cluster. No probe can go there, since it may allow only Scale's own commands."""
    line = shlex.join([f"{BIN}/{command}", file_system, *_USAGE_OPTIONS[command]])
    ansible = ["ansible", OWNER_HOST, f"--inventory={inventory}", f"--task-timeout={_OWNER_SECONDS}", "-m", "raw"]
    done = subprocess.run([*ansible, "-a", line], input="", capture_output=True, text=True, check=False)
    return {"status": done.returncode, "text": done.stdout + done.stderr}


def usage(collector: Collector) -> dict[str, Any]:
    """Ask a client how full the file system is, and the owning cluster for what a client is refused."""
    storage = collector.plan.cluster.storage
    assert storage.shared
    for host, facts in collector.facts.items():
        if any(mount["target"] == storage.shared.mount for mount in facts.get("mounts", [])):
            named = {"mount": storage.shared.mount, "device": storage.scale and device(storage.scale)}
            answer = collector.remote.probe(host, "scale", 450, **named)
            if storage.scale and owner_host(collector.plan) and answer.pop("remote_totals", None):
                for command in (command for command in _USAGE_OPTIONS if answer[command]["status"]):
                    answer[command] = _on_owner(collector.site.folder, command, storage.scale.owner.file_system)
            return {"scale-usage": answer}
    return {"scale-usage": {"error": "no node in reach has it mounted"}}
