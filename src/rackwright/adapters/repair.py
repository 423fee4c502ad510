"""Reaches the repair service from the controller, and has it stand still for as long as a run lives.

As a program it keeps such a hold: ``python -m rackwright.adapters.repair SITE REASON PROCESS``.
"""

import getpass
import json
import socket
import subprocess
import sys
from contextlib import suppress
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from rackwright.base.errors import RackwrightError, UsageError
from rackwright.base.processes import Process
from rackwright.fabric.audit import listing
from rackwright.plan import Plan, make_plan, repair
from rackwright.site import load_site

if TYPE_CHECKING:
    from rackwright.adapters.remote import Remote

HOLD_S, _RENEW_S, _WAIT_S = 120, 20, 90


class NotInstalledError(RackwrightError):
    """No management node has the service yet."""


def connect(plan: Plan) -> "Remote":
    from rackwright.adapters.remote import (
        Remote,
    )  # Every playbook imports this module, and testinfra is slow to import.

    return Remote(plan.site)


def ask(plan: Plan, remote: "Remote", action: str, **arguments: Any) -> dict[str, Any]:
    if plan.mode("repair") != "managed":
        raise UsageError("the site has no repair service. Add `repair: managed` to `layers`, and run site.yml.")
    failures = []
    for host in repair.servers(plan):
        if "error" not in (answer := remote.probe(host.name, "repair", _WAIT_S + 60, action=action, **arguments)):
            return answer
        failures.append(answer | {"host": host.name})
    if failures and all(failure.get("is_absent") for failure in failures):
        raise NotInstalledError(failures[0]["error"])
    said = "; ".join(f"{failure['host']}: {failure['error']}" for failure in failures)
    raise RackwrightError(f"the repair service does not answer: {said or 'no management node is in service'}")


def operator() -> str:
    return f"{getpass.getuser()}@{socket.gethostname()}"


def _name(run: Process) -> str:
    return f"{operator()} {run.pid} {run.start_time}"


def hold(plan: Plan, what: str, run: Process) -> list[str]:
    """Return warnings. A service that cannot be told has no database, so it does nothing until it is told."""
    if plan.mode("repair") != "managed":
        return []
    reason, out = f"{what} by {operator()}", [node.name for node in plan.site.nodes if node.state != "active"]
    command = [sys.executable, "-m", __name__, str(plan.site.folder), reason, json.dumps(asdict(run))]
    quiet = subprocess.DEVNULL
    subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True)
    wanted = {"name": _name(run), "reason": reason, "seconds": HOLD_S, "out_of_service": out, "wait_s": _WAIT_S}
    try:
        answer = ask(plan, connect(plan), "hold", **wanted)
    except NotInstalledError:
        return []
    except RackwrightError as error:
        return [str(error)]
    warnings = [f"the repair service's {remedy} of {node} is under way" for node, remedy in answer["remedies"].items()]
    return warnings + [f"the repair service may still have loads on {listing(answer['loaded'])}"] * bool(
        answer["loaded"]
    )


def keep(plan: Plan, reason: str, run: Process) -> None:
    remote = connect(plan)
    while not run.wait(_RENEW_S):
        with suppress(RackwrightError):
            ask(plan, remote, "hold", name=_name(run), reason=reason, seconds=HOLD_S)
    ask(plan, remote, "release", name=_name(run))


if __name__ == "__main__":
    keep(make_plan(load_site(sys.argv[1])), sys.argv[2], Process(**json.loads(sys.argv[3])))
