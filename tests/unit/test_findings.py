"""Which findings a slow run is put down to."""

from rackwright.acceptance.checks.check import Result, Status
from rackwright.acceptance.report.findings import find


def symptoms(*codes):
    results = [Result(Status.FAIL, "found", code=code, part="gpu03", check=code) for code in codes]
    return {f["code"]: [(s["code"], s["only_cause"]) for s in f["symptoms"]] for f in find(results)}


def test_a_slow_run_is_not_put_down_to_the_first_of_two_faults():
    both = [("mpi.slow", False)]
    assert symptoms("fabric.slow_rail", "ethernet.slow", "mpi.slow") == {
        "fabric.slow_rail": both,
        "ethernet.slow": both,
    }


def test_two_ways_to_one_cause_are_one_cause():
    found = symptoms("fabric.mtu", "fabric.slow_rail", "mpi.slow")
    assert found == {"fabric.mtu": [("fabric.slow_rail", True), ("mpi.slow", True)]}
