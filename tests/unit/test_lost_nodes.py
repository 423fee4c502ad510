"""A node that goes down or reboots during a validation is the one finding. Its partners are measured again."""

import json

import pytest
from evidence import _facts
from fabric_evidence import A1, CABLE, SITE, Fabric
from roce_evidence import NAMES, Rails
from roce_site import ROCE
from sites import plan_of

from rackwright.acceptance import report
from rackwright.acceptance.checks import CHECKS
from rackwright.acceptance.collect import collector, gather
from rackwright.acceptance.collect.scope import ALL

VICTIM, OFF = "gpu01", {"error": "cannot be reached: timed out", "code": "host.unreachable"}


class Crashing(Rails):
    """The victim goes down at its first call of a probe, and misses ``calls_missed`` calls before it is back."""

    def __init__(self, plan, at, calls_missed):
        super().__init__(plan)
        self.at, self.calls_missed, self.missed = at, calls_missed, 0

    def _is_down(self):
        return 0 < self.missed < self.calls_missed

    def boot_id(self, host):
        return "first" if host != VICTIM or not self.missed else "" if self._is_down() else "second"

    def probe(self, host, name, limit, /, **arguments):
        if host == VICTIM and (self._is_down() or (name == self.at and not self.missed)):
            self.missed += 1
            return OFF
        return super().probe(host, name, limit, **arguments)

    def _facts(self, host, **_):
        return _facts(self.plan.hosts[host]) | {"boot_id": "first"}

    def _services(self, _host, **_):
        return {}

    def _rate(self, ends, jobs):
        return 0 if self._is_down() and ends[1][0] == VICTIM else super()._rate(ends, jobs)


def validated(folder, monkeypatch, at, calls_missed):
    plan, said = plan_of(folder, ROCE), []
    monkeypatch.setattr(collector, "Remote", lambda _: Crashing(plan, at, calls_missed))
    steps = gather(collector.Collector(plan.site, plan, ALL, said.append), ("roce", "roce-paths", "roce-load"))
    evidence = {key: entry for entries in steps for key, entry in json.loads(json.dumps(entries)).items()}
    results = [
        CHECKS[name].run(plan, evidence, part) for name in ("reachable", *NAMES) for part in CHECKS[name].parts(plan)
    ]
    return {result.check: result for result in results}, report.findings.find(results), said


def test_a_run_in_which_no_node_is_lost_repeats_nothing(tmp_path, monkeypatch):
    _, findings, said = validated(tmp_path, monkeypatch, None, 0)
    assert (findings, [line for line in said if "again" in line]) == ([], [])


@pytest.mark.parametrize(("at", "step"), [("ping", "roce-paths"), ("perftest", "roce-load")])
@pytest.mark.parametrize(("calls_missed", "what"), [(1000, "stopped answering"), (1, "rebooted")])
def test_a_node_lost_under_load_is_the_one_finding(tmp_path, monkeypatch, at, step, calls_missed, what):
    results, findings, said = validated(tmp_path, monkeypatch, at, calls_missed)
    assert [(finding["part"], finding["code"]) for finding in findings] == [(VICTIM, "host.unreachable")]
    assert f"it {what} during the run, by the end of the step {step}" in findings[0]["message"]
    assert f"collecting {step} again, without {VICTIM}" in said
    assert (results["roce-bandwidth"].code, results["roce-bandwidth"].left_out) == (None, f"Not measured: {VICTIM}")


def test_the_links_of_a_lost_node_are_not_blamed_for_going_down(tmp_path):
    fabric = Fabric(plan_of(tmp_path, SITE))
    fabric.errors[A1] = (3, 4)
    assert fabric.findings() == [(CABLE, "fabric.errors")]
    for key, value in (OFF | {"lost_by": "nccl"}).items():
        fabric.edit(f"facts/{A1.device}", key, value)
    assert fabric.findings() == [(A1.device, "host.unreachable")]
    assert f"on {len(fabric.net.links) // 2 - 2} links" in fabric.result("link-errors").message
