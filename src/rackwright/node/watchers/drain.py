"""Drains Slurm's GPU nodes that have a hard fault, and gives its queue and its nodes as metrics.

It runs on each management node that is a controller. A validation that passes resumes a node.
"""

import http.client
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ansible_collections.rackwright.cluster.plugins.module_utils import slurm

from rackwright.node.watchers.faults import POLL_S, hard_faults, present_alerts
from rackwright.node.watchers.textfile import Sample, write

EVERY_S = 20


def decide(nodes: dict[str, slurm.Node], faults: dict[str, str], limit: int) -> tuple[list[str], list[str]]:
    """Return the nodes to drain, and those for which the limit leaves no room."""
    room = max(0, limit - sum(node.is_drained and node.reason.startswith(slurm.FAULT) for node in nodes.values()))
    faulty = sorted(name for name, node in nodes.items() if name in faults and not node.is_drained)
    return faulty[:room], faulty[room:] if limit else []


def node_samples(nodes: dict[str, slurm.Node]) -> Iterator[Sample]:
    for name, node in nodes.items():
        cause = node.reason.removeprefix(slurm.FAULT) if node.reason.startswith(slurm.FAULT) else ""
        yield "slurm_node_state", {"node": name, "state": node.states[0].lower()}, 1
        yield "slurm_node_up", {"node": name}, {"DOWN", "NOT_RESPONDING", "INVALID_REG"}.isdisjoint(node.states)
        yield (
            "slurm_node_drained",
            {"node": name, "reason": node.reason, "by": node.by, "cause": cause},
            node.is_drained,
        )


def queue_samples(listing: str) -> Iterator[Sample]:
    for line, count in Counter(listing.splitlines()).items():
        yield "slurm_jobs", dict(zip(("team", "partition", "state"), line.lower().split("|"), strict=True)), count


def _database_answers() -> bool:
    with suppress(slurm.SlurmError):
        return bool(slurm.call("sacctmgr", "--noheader", "show", "clusters", limit_s=15))
    return False


def tell(limit: int, file: Path) -> None:
    samples: list[Sample] = [("slurm_controller_up", {"node": name}, up) for name, up in slurm.controllers().items()]
    samples.append(("slurm_database_up", {}, _database_answers()))
    try:
        nodes = slurm.nodes()
        samples += node_samples(nodes)
        samples += queue_samples(slurm.call("squeue", "--all", "--array", "--noheader", "--format=%a|%P|%T"))
        _, refused = decide(nodes, hard_faults(present_alerts()), limit)
        samples += [("cordon_refused", {"node": name}, 1) for name in refused]
    finally:
        write(file, samples)


def act(faults: dict[str, str], limit: int) -> None:
    for name in decide(slurm.nodes(), faults, limit)[0] if faults else ():
        slurm.drain([name], slurm.FAULT + faults[name])
        print(f"{name} is drained for {faults[name]}", flush=True)


def may_act(second: int, place: int, watchers: int, has_news: bool) -> bool:
    """The watchers act in turns, by the clock. Two that acted at once could each use the last room under the limit.

    The first one also acts on a new fault between the turns, though not just after one has begun.
    """
    turn, since = divmod(second, EVERY_S)
    return turn % watchers == place if not since else has_news and not place and since > POLL_S


def main(limit: int, place: int, watchers: int) -> None:
    known: dict[str, str] = {}
    while True:
        time.sleep(POLL_S - time.time() % POLL_S)
        second = POLL_S * round(time.time() / POLL_S)
        try:
            try:
                faults = hard_faults(present_alerts())
                if may_act(second, place, watchers, faults != known):
                    act(known := faults, limit)
            finally:
                if not second % EVERY_S:
                    tell(limit, Path("slurm.prom"))
        except (OSError, ValueError, http.client.HTTPException) as error:
            print(f"nothing is decided: {error}", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
