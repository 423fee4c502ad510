"""Runs a trial's process, keeps what it has found, and clears up after one that is ended."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from rackwright.acceptance.run import PACKET
from rackwright.adapters.control_planes import ControlPlanes
from rackwright.adapters.launcher.pods import Pods
from rackwright.adapters.launcher.slurm import Slurm
from rackwright.adapters.remote import Remote, in_parallel
from rackwright.base.errors import RackwrightError
from rackwright.operations.repair import idle, trial
from rackwright.operations.repair.store import KEPT_RATES, Store
from rackwright.operations.repair.world import Outcome
from rackwright.plan import Plan
from rackwright.plan.launchers import launcher_of

_LIMIT_S = 4 * 3600


def clear_loads(plan: Plan, remote: Remote, nodes: Collection[str]) -> None:
    """What cannot be reached now ends by itself: a benchmark's pod or reservation runs out."""
    hosts = [name for name in nodes if name in plan.hosts]
    managers = [host.name for host in plan.in_service() if host.role == "management"]
    controllers = [host.name for host in plan.slurm_controllers if host.state == "active"]
    answers = in_parallel(
        lambda h: remote.probe(h, "remedy", 20, action="end_probes"), {*hosts, *managers, *controllers}
    )
    managers, controllers = (
        [host for host in some if "error" not in answers[host]] for some in (managers, controllers)
    )
    in_pods = [name for name in hosts if launcher_of(plan, plan.hosts[name]) == "pods"]
    if in_pods:
        Pods(plan, ControlPlanes(remote, managers), lambda _: {}).stop()
    if others := set(hosts).difference(in_pods):
        launcher = Slurm(plan, remote, lambda _: {}, lambda: ControlPlanes(remote, controllers))
        launcher.prepared |= others
        with suppress(RackwrightError):
            launcher.stop()


def _has_ended(work: Path, stop: threading.Event) -> bool:
    deadline = time.monotonic() + _LIMIT_S
    with subprocess.Popen([sys.executable, "-m", trial.__name__, work], start_new_session=True) as process:
        while process.poll() is None and time.monotonic() < deadline and not stop.wait(0.5):
            pass
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
    return (work / "summary.json").exists()


def declining(store: Store, node: str, found: dict[str, Any], is_changed: bool) -> tuple[str, ...]:
    """Add a test's rates to the node's past, which begins anew when a part is changed."""
    past = {} if is_changed else store.noted(f"rates/{node}", {})
    past |= {name: [*past.get(name, ()), rate][-KEPT_RATES:] for name, rate in found["rates"].items()}
    store.note(f"rates/{node}", past)
    return tuple(f"{name} by {share:.0%}" for name, rates in past.items() if (share := idle.decline(rates)))


def run(
    store: Store, kind: str, nodes: Sequence[str], partners: Sequence[str], stop: threading.Event
) -> dict[str, Outcome] | None:
    """Return None if it was ended, or has crashed."""
    known = {node: store.noted(f"parts/{node}", {}) for node in nodes}
    with tempfile.TemporaryDirectory() as scratch:
        (work := Path(scratch, "run")).mkdir()
        (work / "asked.json").write_text(
            json.dumps({"kind": kind, "nodes": nodes, "partners": partners, "parts": known})
        )
        if not _has_ended(work, stop):
            return None
        outcomes, page = {}, (work / PACKET).read_bytes()
        archive = Path(shutil.make_archive(f"{scratch}/run", "zip", work)).read_bytes()
        for node, found in json.loads((work / "summary.json").read_text()).items():
            if found["codes"] or kind == trial.EVIDENCE:
                store.add_run(node, bool(found["codes"]), page, archive)
            store.note(f"parts/{node}", found["parts"])
            is_changed = not known[node].items() <= found["parts"].items()
            worse = declining(store, node, found, is_changed) if kind == trial.TEST or is_changed else ()
            note = found["note"][:1000].replace("\0", "")
            outcomes[node] = Outcome(found["kind"], note, tuple(found["codes"]), tuple(found["serials"]), worse)
        return outcomes
