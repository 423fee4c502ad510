"""Keeps Slurm's jobs off the nodes on which validation runs its benchmarks."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from ansible_collections.rackwright.cluster.plugins.module_utils import slurm

from rackwright.base.waiting import polls

_RESERVATION = "ReservationName=rackwright-validation"


def release() -> dict[str, Any]:
    with suppress(slurm.SlurmError):  # It may have run out, or never have been made.
        slurm.call("scontrol", "delete", _RESERVATION)
    return {}


def renew(seconds: int) -> dict[str, Any]:
    slurm.call("scontrol", "update", _RESERVATION, f"EndTime=now+{seconds}")
    return {}


def reserve(hosts: list[str], seconds: int, wait_s: int) -> dict[str, Any]:
    """Return the nodes that cannot be had, each with the cause. Jobs that run go on, and are waited for."""
    known = slurm.nodes()
    taken = {host: "Slurm has no such node" for host in hosts if host not in known}
    if not (own := [host for host in hosts if host in known]):
        return {"taken": taken}
    span = (f"Nodes={','.join(own)}", f"EndTime=now+{seconds}")
    try:  # Deleting it first would let a waiting job in.
        slurm.call("scontrol", "update", _RESERVATION, *span)
    except slurm.SlurmError:
        release()
        flags = "Flags=IGNORE_JOBS,OVERLAP,MAGNETIC"  # The last lets validation's own job in.
        slurm.call("scontrol", "create", "reservation", _RESERVATION, "Users=root", "StartTime=now", flags, *span)
    for _ in polls(wait_s, 1 if wait_s < 60 else 10):
        if not (jobs := slurm.jobs(own)):
            break
        renew(seconds)
    return {"taken": taken | {host: f"the job {found[0]} came first" for host, found in jobs.items()}}


def main(action: str, **arguments: Any) -> Any:
    actions: list[Callable[..., Any]] = [reserve, renew, release]
    try:
        return {each.__name__: each for each in actions}[action](**arguments)
    except slurm.SlurmError as error:
        return {"error": str(error)}
