"""The time from a GPU's fault until its node takes no new job, and until the repair service has returned it.

sudo scripts/rackwright exec -- python -m rackwright.operations.repair.package
sudo scripts/rackwright lab exec -- python benchmarks/repair.py

It turns the service on in `lab` or `lab-slurm`, gives each GPU node an ECC error in turn, and turns it off again.
"""

import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import yaml

from rackwright.adapters import repair
from rackwright.adapters.scheduler import scheduler_of
from rackwright.base.waiting import polls
from rackwright.lab import access, faults, home
from rackwright.operations.repair.service import SETTLE_S
from rackwright.plan import Plan, make_plan
from rackwright.plan.repair import FOLDER, members, servers
from rackwright.site import load_site

MOST_S = {"cordon": 30, "return": 600}
_LAYERS = "postgresql,monitoring,repair"
_TRUNCATE = f'psql "$(cat {FOLDER}/secrets/database_url)&target_session_attrs=read-write" -c "TRUNCATE nodes"'


def _time_until(condition: Callable[[], object], began: float, every: float) -> float:
    return time.monotonic() - began if any(condition() for _ in polls(1800, every=every)) else float("inf")


def measure(plan: Plan, node: str) -> dict[str, float]:
    scheduler = scheduler_of(plan, repair.connect(plan))

    def is_cordoned() -> bool:
        return bool(scheduler.view()["nodes"][node]["cordon"])

    if is_cordoned():
        sys.exit(f"{node} is out of service already")
    began = time.monotonic()
    faults.plant("gpu-ecc", node)
    try:
        return {
            "cordon": _time_until(is_cordoned, began, 0.5),
            "return": _time_until(lambda: not is_cordoned(), began, 5),
        }
    finally:
        faults.mend()


def run(plan: Plan) -> int:
    is_met = True
    for host in members(plan):
        took = measure(plan, host.name)
        is_met &= all(took[what] <= most for what, most in MOST_S.items())
        print(f"{host.name}, {host.scheduler}:", ", ".join(f"{what} after {s:.0f} s" for what, s in took.items()))
    print(f"{MOST_S['cordon']} s and {MOST_S['return']} s allowed: {'met' if is_met else 'MISSED'}")
    return 0 if is_met else 1


def _converge(site: Path) -> None:
    for command in (f"rackwright secrets init {site}", f"ansible-playbook -i {site} site.yml --tags={_LAYERS}"):
        subprocess.run(command.split(), check=True, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)


def _forget(plan: Plan) -> None:
    """A node that has failed in an earlier run would stay out."""
    for script in ("systemctl stop rackwright-repair", _TRUNCATE, "systemctl start rackwright-repair"):
        for host in servers(plan):
            access.on_node(host, script).check_returncode()
    time.sleep(2 * SETTLE_S)


def main() -> int:
    with tempfile.TemporaryDirectory() as scratch:
        site = shutil.copytree(home.site().folder, Path(scratch, "site"))
        described = yaml.safe_load((site / "cluster.yml").read_text())
        described["layers"]["repair"] = "managed"
        (site / "cluster.yml").write_text(yaml.safe_dump(described, sort_keys=False))
        try:
            _converge(site)
            _forget(plan := make_plan(load_site(site)))
            return run(plan)
        finally:
            _converge(home.site().folder)


if __name__ == "__main__":
    sys.exit(main())
