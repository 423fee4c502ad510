"""The service. Each management node runs it, and the one that has the database's lock is active."""

import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from rackwright.base.cache import say
from rackwright.node.watchers.faults import present_alerts
from rackwright.node.watchers.textfile import write
from rackwright.operations.repair import settings
from rackwright.operations.repair.cluster import Cluster
from rackwright.operations.repair.loop import Loop
from rackwright.operations.repair.store import Store
from rackwright.plan import make_plan

_METRICS = Path("/run/rackwright-metrics/repair/repair.prom")
ROUND_S, IDLE_ROUND_S = 5, 60
SETTLE_S = 30
"""After the database was away, a playbook that runs needs this long to renew its hold."""


def _wait(loop: Loop) -> None:
    """Asking the schedulers is dear, so while nothing is under way only a change in the alerts leads to it early."""

    def firing() -> set[str]:
        return {str(alert["labels"]) for alert in present_alerts() if alert["state"] == "firing"}

    before = firing()
    for _ in range(IDLE_ROUND_S // ROUND_S if loop.is_idle else 1):
        time.sleep(ROUND_S)
        if firing() != before:
            return


def serve(store: Store, name: str) -> None:
    """Any error ends it, with its trials. systemd starts it anew, and by then another node may be active."""
    plan = make_plan(settings.own_site())
    write(_METRICS, [("repair_active", {}, 0)])
    present_alerts()  # A node whose Prometheus is down must not take the lock.
    while not store.try_to_lead():
        time.sleep(ROUND_S)
    say(f"{name} is active")
    store.note("active", name)
    time.sleep(SETTLE_S)
    rules = settings.rules(plan)
    threads = ThreadPoolExecutor(len(rules.members) + 1)
    loop = Loop(rules, store, Cluster(plan, rules, store), threads.submit, plan.cluster.repair.test_idle_nodes)
    while True:
        loop.tick()
        write(_METRICS, [("repair_active", {}, 1), *loop.samples()])
        _wait(loop)
