"""What the service asks of Prometheus, the schedulers, the nodes and their BMCs."""

import threading
import time
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from typing import Any

from rackwright.adapters.bmc.access import Access
from rackwright.adapters.bmc.base import BmcError, Login, switch_power
from rackwright.adapters.remote import in_parallel
from rackwright.adapters.scheduler import scheduler_of
from rackwright.base.cache import say
from rackwright.base.errors import RackwrightError
from rackwright.base.waiting import polls
from rackwright.node.watchers.faults import present_alerts
from rackwright.operations.repair import remedies, settings, trial, trials
from rackwright.operations.repair.loop import Claim, Outcomes
from rackwright.operations.repair.machine import Rules
from rackwright.operations.repair.store import Store
from rackwright.operations.repair.world import Fault, Job, Outcome, Record, Seen, State, World
from rackwright.plan import Plan
from rackwright.site.cables import End
from rackwright.state.store import open_store

_OF_TESTS = "repair.test_failed"
_DONE = Outcome("done")


def faults_in(plan: Plan, alerts: list[dict[str, Any]]) -> dict[str, tuple[Fault, ...]]:
    found: dict[str, tuple[Fault, ...]] = {}
    for alert in (alert for alert in alerts if alert["state"] == "firing" and alert["labels"].get("cordon") == "true"):
        labels, since = alert["labels"], datetime.fromisoformat(alert["activeAt"]).timestamp()
        host, port = labels["instance"], labels.get("device", "")
        peer = plan.wiring.peer.get(End(host, port))
        code = labels["cause"] if labels["code"] == _OF_TESTS else labels["code"]
        found[host] = (*found.get(host, ()), Fault(code, since, labels.get("pci", port), peer.device if peer else ""))
    return found


class Cluster:
    def __init__(self, plan: Plan, rules: Rules, store: Store) -> None:
        self._plan, self._rules, self._store, self._remote = plan, rules, store, settings.remote(plan)
        self._scheduler = scheduler_of(plan, self._remote)

    def look(self, records: Mapping[str, Record]) -> World:
        """Without Prometheus nothing is known, and that raises an error."""
        faults, view = faults_in(self._plan, present_alerts()), self._scheduler.view()
        for failure in view["failures"]:
            say(failure)
        # A run that this node has missed may have taken nodes out of service.
        out = set(self._store.noted("out_of_service", ()))
        nodes = {
            name: Seen(
                "other" if name in out else node["cordon"],
                tuple(code for code in node["codes"] if code != _OF_TESTS),
                tuple(Job(**job) for job in node["jobs"]),
                node["is_heard"],
            )
            for name, node in view["nodes"].items()
        }
        return World(time.time(), nodes, faults, frozenset(view["waiting"]), self._not_serving(records, out))

    def _not_serving(self, records: Mapping[str, Record], out: set[str]) -> frozenset[str]:
        def is_near_a_remedy(name: str) -> bool:
            return name in records and records[name].state not in (State.HEALTHY, State.WAITING)

        def serves(asked: tuple[str, str]) -> bool:
            host, service = asked
            if host in out or self._plan.hosts[host].state != "active":
                return False
            return self._remote.probe(host, "remedy", 30, action="serves", service=service).get("serves") is True

        needed = (quorum for quorum in self._rules.quorums if any(map(is_near_a_remedy, quorum.members)))
        answers = in_parallel(serves, {(host, quorum.service) for quorum in needed for host in quorum.members})
        return frozenset(host for (host, _), is_serving in answers.items() if not is_serving)

    def release(self, nodes: Collection[str]) -> None:
        with suppress(RackwrightError):  # The next round tries again.
            self._scheduler.mark_validated(nodes)

    def requeue(self, node: str, jobs: Collection[str], stop: threading.Event) -> Outcomes:
        if stop.is_set():
            return {}
        reason = f"A GPU of {node} that this job held is gone. Rackwright has put the job back in the queue."
        try:
            self._scheduler.requeue(node, jobs, reason)
        except RackwrightError as error:
            return {node: Outcome("unknown", str(error))}
        return {node: Outcome("done", f"{', '.join(jobs) or 'no job'} is requeued, since its GPU is gone")}

    def save_evidence(self, node: str, stop: threading.Event) -> Outcomes:
        try:
            self._scheduler.evict_servers(node)
        except RackwrightError as error:
            return {node: Outcome("busy", f"its pods cannot be moved: {error}")}
        if pids := self._remote.probe(node, "gpu_processes", 60).get("gpu_processes"):
            return {node: Outcome("busy", f"the process {pids[0]} uses a GPU")}
        if not (found := trials.run(self._store, trial.EVIDENCE, [node], [], stop)):
            return {node: Outcome("unknown", "see `journalctl -u rackwright-repair`")}
        return {node: replace(found[node], kind="done")}

    def validate(self, nodes: Sequence[str], partners: Sequence[str], is_test: bool, stop: threading.Event) -> Outcomes:
        if found := trials.run(self._store, trial.TEST if is_test else trial.VALIDATION, nodes, partners, stop):
            return found
        self.clear_loads([*nodes, *partners])
        return dict.fromkeys(nodes, Outcome("unknown", "see `journalctl -u rackwright-repair`"))

    def clear_loads(self, nodes: Collection[str]) -> Outcomes:
        trials.clear_loads(self._plan, self._remote, nodes)
        return {}

    def apply(self, node: str, record: Record, claim: Claim) -> Outcomes:
        """Return nothing if it may not be sent. One that an earlier service has sent is only waited for."""
        try:
            if record.task == remedies.POWER_CYCLE:
                outcome = self._cycle(node, record, claim)
            else:
                outcome = self._over_ssh(node, record, claim)
        except BmcError as error:
            outcome = Outcome("failed", str(error))
        return {node: outcome} if outcome else {}

    def _over_ssh(self, node: str, record: Record, claim: Claim) -> Outcome | None:
        before = record.boot_id if record.is_sent else self._remote.boot_id(node)
        if not before:
            return Outcome("failed", "it does not answer SSH")
        if not (record.is_sent or claim(before)):
            return None
        services = sorted({remedies.SERVICES[code] for code in record.codes if code in remedies.SERVICES})
        # The node does it only once, however often it is asked.
        asked = {"remedy": record.task, "services": services, "boot_id": before, "token": f"{record.since:.0f}"}
        answer = self._remote.probe(node, "remedy", 900, action="apply", **asked)
        if record.task == remedies.REBOOT:
            return self._await_boot(node, before)
        return Outcome("failed", answer["error"]) if "error" in answer else _DONE

    def _cycle(self, node: str, record: Record, claim: Claim) -> Outcome | None:
        cluster, host = self._plan.cluster, self._plan.hosts[node]
        user, password = cluster.bmc.user_of(host.group), settings.secret("bmc_password")
        login = Login(str(host.addresses["bmc"]), cluster.bmc.protocol, user, password)
        access = Access(node, login, open_store(cluster.state_url), read_only=True)
        if login.protocol == "redfish" and not access.is_known():
            return Outcome("failed", "its BMC's certificate is not on record. Run playbooks/bmc.yml, and then site.yml")
        bmc, before = access.connect(), record.boot_id if record.is_sent else self._remote.boot_id(node)
        is_on = bmc.is_on()
        if not (record.is_sent or claim(before)):
            return None
        if not (is_on and record.is_sent):
            switch_power(bmc, "cycle" if is_on else "on", 300)
        return self._await_boot(node, before)

    def _await_boot(self, node: str, before: str) -> Outcome:
        minutes = self._plan.cluster.repair.boot_minutes
        if any(self._remote.boot_id(node) not in ("", before) for _ in polls(60 * minutes, every=5)):
            return _DONE
        return Outcome("failed", f"it has not booted within {minutes} minutes")
