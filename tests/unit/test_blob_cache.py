"""The racks' caches: what follows from a description, what is refused, the checks and the metrics."""

import pytest
from cache_evidence import FAULTS, SITE, site, sound
from evidence import put
from sites import ROOT, plan_of, problems_of

from rackwright.acceptance.checks import CHECKS
from rackwright.acceptance.checks.check import Status
from rackwright.node.watchers.blob_cache import Counts
from rackwright.plan.inventory import make_inventory


@pytest.fixture(scope="module")
def plan(tmp_path_factory):
    return plan_of(tmp_path_factory.mktemp("site"), SITE)


def test_each_node_reads_through_the_caches_of_its_own_rack(plan):
    hosts = make_inventory(plan).host_variables
    assert hosts["gpu02"]["blob_cache_urls"] == ["https://gpu01.data.lab.test:9080"]
    assert hosts["gpu03"]["blob_cache_urls"] == [f"https://gpu0{n}.data.lab.test:9080" for n in (3, 4)]
    assert "blob_cache_urls" not in hosts["mgmt01"]
    assert [name for name, own in hosts.items() if "blob_cache_name" in own] == ["gpu01", "gpu03", "gpu04"]


def test_a_cache_in_maintenance_is_not_used_and_a_site_with_none_gets_no_layer(tmp_path):
    resting = make_inventory(plan_of(tmp_path / "a", SITE + "nodes: {gpu01: {state: maintenance}}\n"))
    assert ("blob_cache_urls" in resting.host_variables["gpu02"], "gpu02" in resting.groups["layer_blob_cache"]) == (
        False,
        True,
    )
    without = plan_of(tmp_path / "b", (ROOT / "inventory/lab/cluster.yml").read_text())
    assert make_inventory(without).groups["layer_blob_cache"] == []


@pytest.mark.parametrize(
    ("cache", "words"),
    [
        ({"nodes": "gpu09"}, "there is no server gpu09"),
        ({"nodes": "ess01"}, "there is no server ess01"),
        ({"nodes": "gpu01", "folder": "/raid/cache"}, "users can write to /raid"),
        ({"nodes": "gpu01", "folder": "/shared/cache"}, "users can write to /shared"),
    ],
)
def test_what_cannot_work_is_refused(tmp_path, cache, words):
    (problem,) = problems_of(tmp_path, site(**cache))
    assert words in problem.message


@pytest.mark.parametrize(("place", "value", "check", "part", "code"), FAULTS)
def test_each_fault_fails_one_check_of_one_part(plan, place, value, check, part, code):
    put(evidence := sound(plan), place, value)
    checks = (CHECKS[name] for name in ("blob-cache", "blob-cache-reader"))
    results = [one.run(plan, evidence, each) for one in checks for each in one.parts(plan)]
    assert [(r.check, r.part, r.code) for r in results if r.status is not Status.PASS] == [(check, part, code)]


def test_answers_are_counted_by_their_result():
    counts = Counts()
    for line in ("206 HIT 10", "206 HIT 5", "206 MISS 7", "206 BYPASS 1", "403 - 146", "502 MISS 150", "499 - 0", "x"):
        counts.add(f"<190>Jan  4 16:00:00 nginx: {line}".encode())
    assert [value for _, _, value in counts.samples()] == [2, 2, 1, 2, 15, 8]
