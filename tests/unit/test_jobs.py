"""The collectors and checks of NCCL, MPI and training together, on a model in place of the pods."""

import random
import re
from collections import Counter
from types import SimpleNamespace

import pytest
import yaml
from evidence import SITE, fio, fio_job, healthy, judge, put
from gpu_evidence import xid
from job_evidence import TRAINING, nccl, osu_bw, osu_latency, training
from sites import ROOT, plan_of

from rackwright.acceptance import report, tuning
from rackwright.acceptance.checks import CHECKS
from rackwright.acceptance.checks.check import Status
from rackwright.acceptance.checks.jobs import fleets
from rackwright.acceptance.checks.nccl import everywhere, read_run
from rackwright.acceptance.collect import collector, jobs
from rackwright.acceptance.collect.scope import ALL, Scope, parse_nodes
from rackwright.acceptance.collect.shared_read import batches
from rackwright.base.errors import RackwrightError, UsageError
from rackwright.cli.tune import proposal
from rackwright.plan import make_plan
from rackwright.plan.job_targets import for_collective_in_node
from rackwright.plan.target import Target
from rackwright.site import load_site

JOB_CHECKS = ("nccl-node", "nccl-pairs", "nccl-all", "osu-pairs", "osu-all", "training-speed", "scaling")


@pytest.fixture(scope="module")
def plan(tmp_path_factory):
    return plan_of(tmp_path_factory.mktemp("site"), SITE)


@pytest.fixture(scope="module")
def pod():
    return make_plan(load_site(ROOT / "inventory/h100-pod"))


@pytest.fixture
def measure(monkeypatch):
    """Collect from a model in which a job is as slow as its slowest node, with 0.5% of noise."""

    def collect(plan, slow=(), scope=ALL, **env):
        monkeypatch.setattr(collector, "Remote", lambda site: None)
        gathering, noise, runs = collector.Collector(plan.site, plan, scope), random.Random(1), Counter()
        hosts = [host for fleet in fleets(plan).values() for host in fleet]
        for host in hosts:
            gathering.gathered |= {f"facts/{host}": {"pending": []}, f"job-pods/{host}": {"address": f"at-{host}"}}

        def answer(command, everyone):
            if "LOCAL_RANK" in command:
                return training([100] * len(everyone), 0.5 if set(slow) & set(everyone) else 0.95)
            group = set(re.findall(r"at-(\w+)", command))
            share = noise.gauss(1, 0.005) * (0.8 if len(group) > 1 and group & set(slow) else 1)
            if named := re.search(r"(\w+)_perf_mpi", command):
                assert ("NCCL_ALGO=Ring" in command) == (len(group) > 1)
                return nccl(named[1], len(group), share, **env)
            return osu_bw(48 * share) if "osu_bw" in command else osu_latency()

        def run(commands):
            runs["rounds"] += 1
            busy = [host for command in commands.values() for host in set(re.findall(r"at-(\w+):", command))]
            assert len(busy) == len(set(busy)), "a node is in two jobs at once"
            return {host: answer(command, list(commands)) for host, command in commands.items()}

        addresses = {host: f"at-{host}" for host in hosts}
        gathering.launcher = SimpleNamespace(addresses=addresses, remote_shell="rsh", run=run)
        for step in ("nccl", "osu", "scaling"):
            gathering.gathered |= jobs.collect(step, gathering)
        evidence = gathering.gathered | {"manifest": {"site": "x", "collected": "today"}}
        results = [CHECKS[name].run(plan, evidence, part) for name in JOB_CHECKS for part in CHECKS[name].parts(plan)]
        return report.build(results, evidence), runs["rounds"]

    return collect


def findings(built):
    return {(finding["part"], finding["code"]) for finding in built["findings"]}


def test_a_sound_pod_passes_in_one_round_of_pairs(pod, measure):
    built, rounds = measure(pod)
    assert built["counts"] == {"pass": 3 * 32 + 6, "fail": 0, "error": 0, "not_applicable": 0}
    assert rounds == 3 * 3 + 3 + 1 + 1


def test_slow_nodes_are_named_and_the_rest_still_run_together(pod, measure):
    hosts = fleets(pod)["dgx-h100"]
    slow = [hosts[2], hosts[3], hosts[20]]
    built, _ = measure(pod, slow)
    assert findings(built) == {(host, code) for host in slow for code in ("nccl.slow", "mpi.slow")}
    (scaling,) = (result for result in built["results"] if result["check"] == "scaling")
    assert (scaling["status"], scaling["message"][:8]) == ("pass", "29 nodes")


def test_what_ails_every_pair_is_one_finding_and_no_nodes(plan, measure):
    built, _ = measure(plan, NCCL_IB_DISABLE="1")
    assert findings(built) == {("every pair of nodes", "nccl.transport")}
    built, _ = measure(plan, slow=plan.hosts)
    everywhere = {("every pair of nodes", f"{family}.all_slow") for family in ("nccl", "mpi")}
    assert findings(built) == {*everywhere, ("dgx-h100 nodes", "training.scaling")}


def test_the_example_sites_expect_what_is_published(pod):
    across = pod.targets["nccl_dgx-h100"]
    assert (across.expected, across.value) == (370, 351.5)
    assert "8 rails x 400 Gb/s / 8 x 0.925" in across.source
    old = make_plan(load_site(ROOT / "inventory/deep-thought"))
    assert old.targets["nccl_dgx-1"].value < 40
    assert old.targets["shared_read"].value > 200
    clients = [host.name for host in old.in_service() if host.profile == "dgx-1"]
    for batch in batches(old, clients):
        assert sum(old.hosts[host].hardware.storage_gbytes_s() for host in batch) <= 280


def test_blocking_lowers_a_target_and_a_site_replaces_it(tmp_path):
    text = SITE.replace("racks: [", "fabric: {speed: hdr, switch_ports: 40, oversubscription: 2}\nracks: [", 1)
    assert plan_of(tmp_path / "a", text).targets["nccl_dgx-h100"].expected == 92.5
    own = plan_of(tmp_path / "b", text.replace("targets: {", "targets: {nccl_gbytes_s: 12, ")).targets["nccl_dgx-h100"]
    assert (own.value, own.source) == (12, "targets.nccl_gbytes_s in cluster.yml")


@pytest.mark.parametrize("collective", ["all_reduce", "all_gather"])
def test_the_floor_of_a_ring_allows_for_the_latency_of_its_steps_and_no_more(plan, tmp_path, collective):
    def judged(plan, nodes, share):
        run = {"hosts": ["gpu01"] * nodes, "outputs": {collective: nccl(collective, nodes, share)}}
        return everywhere(plan, {"nccl/dgx-h100": {"all": run}}, f"dgx-h100 {collective}")

    sound, slow = (1, 0.9) if collective == "all_reduce" else (0.69, 0.64)
    for nodes in (2, 32, 128):
        assert judged(plan, nodes, sound).status is Status.PASS
        assert judged(plan, nodes, slow).code == "nccl.all_slow"
    own = plan_of(tmp_path, SITE.replace("targets: {", "targets: {nccl_gbytes_s: 360, "))
    assert judged(own, 128, sound).target == judged(own, 2, sound).target


def test_a_row_that_nccls_own_log_interrupts_is_read_whole():
    log = nccl("all_reduce", 1)
    assert "-1node0:1:1 [0] NCCL INFO" in log
    assert len(read_run(log, 1, 8).curve) == 7
    assert read_run(re.sub(r"(?<=all rings\n).*\n", "", log), 1, 8).code == "nccl.failed"


def test_a_plugin_whose_name_has_spaces_confirms_gpudirect():
    assert not read_run(nccl("all_reduce", 2).replace("NET/IB", "NET/NCCL RDMA Plugin v10"), 2, 8).code


def test_a_training_run_that_fails_shows_the_node_that_ended_first(plan):
    evidence = healthy(plan)
    put(evidence, TRAINING, "CUDA error: out of memory")
    (finding,) = report.build(judge(plan, evidence), evidence)["findings"]
    assert (finding["code"], finding["checks"]) == ("training.failed", ["training-speed", "scaling"])
    assert "gpu01 ended first: CUDA error: out of memory" in finding["message"]


@pytest.mark.parametrize("collective", ["all_gather", "alltoall"])
@pytest.mark.parametrize(("share", "slow"), [(0.9, 0), (0.3, 4)])
def test_a_collective_that_is_slow_in_every_node_is_named(plan, collective, share, slow):
    evidence = healthy(plan)
    for host in evidence["nccl/dgx-h100"]["alone"]:
        put(evidence, ("nccl/dgx-h100", "alone", host, 0, collective), nccl(collective, 1, share))
    findings = report.build(judge(plan, evidence), evidence)["findings"]
    assert [finding["code"] for finding in findings] == ["nccl.slow_inside"] * slow


def test_an_all_to_all_with_no_nvswitch_has_a_lower_floor():
    all_reduce = Target(110, "gbytes_s", "")
    floors = [for_collective_in_node(all_reduce, name, 8, False).value for name in ("all_gather", "alltoall")]
    assert floors == [55, 6.875]


def test_a_slow_run_joins_the_finding_that_explains_it_and_no_other(plan):
    evidence = healthy(plan)
    for host in ("gpu01", "gpu02"):
        put(evidence, ("nccl/dgx-h100", "alone", host, 0, "alltoall"), nccl("alltoall", 1, 0.5))
    put(evidence, ("facts/gpu02", "clock", "synchronised"), False)
    put(evidence, ("gpus/gpu01", "logs"), xid(74))
    evidence["job-pods/gpu04"] = {"error": "it runs no benchmark pod", "code": "benchmarks.left_out"}
    put(evidence, ("kubernetes", "nodes", "gpu04", "ready"), False)
    built = report.build(judge(plan, evidence), evidence)
    assert {(f["part"], f["code"]): [s["code"] for s in f["symptoms"]] for f in built["findings"]} == {
        ("gpu01", "gpu.xid"): ["nccl.slow_inside"],
        ("gpu02", "base.clock"): [],
        ("gpu02", "nccl.slow_inside"): [],
        ("gpu04", "kubernetes.not_ready"): ["benchmarks.left_out"],
    }


def test_a_client_that_is_slow_once_is_cleared_by_its_next_run(plan):
    evidence = healthy(plan)
    evidence["shared-read/gpu01"]["alone"].insert(0, fio(fio_job(0.1), fio_job(name="single", ms=9)))
    assert report.build(judge(plan, evidence), evidence)["ok"]


def test_a_busy_node_is_listed_and_its_loads_do_not_apply(plan):
    evidence = healthy(plan)
    evidence["resting"] = {"hosts": {"gpu02": "it runs the pod a/b"}, "busy": {"gpu02": "the pod a/b"}}
    evidence["burn-in"]["left_alone_hosts"] = evidence["resting"]["hosts"]
    for step in ("job-pods", "gpu-samples", "shared-read", "bandwidth-data", "bandwidth-management"):
        evidence[f"{step}/gpu02"] = {"error": "it is left alone", "left_alone": True}
    results = judge(plan, evidence)
    loads = [
        r
        for r in results
        if r.part in ("gpu02", "/shared") and CHECKS[r.check].probes and "benchmarks" in CHECKS[r.check].layers
    ]
    assert {result.status for result in loads} == {Status.NOT_APPLICABLE}
    assert "BUSY gpu02: it runs the pod a/b, and got no load. --wait queues for it" in report.text(
        report.build(results, evidence)
    )


def test_chosen_nodes_get_the_nearest_free_partners(pod):
    hosts = fleets(pod)["dgx-h100"]
    scope, busy = Scope((hosts[10],)), {hosts[9]: "a job"}
    excluded = scope.excluded(pod, busy, {hosts[11]})
    assert {host.name for host in pod.in_service()} - excluded.keys() == {hosts[8], hosts[10], hosts[12]}
    assert Scope().excluded(pod, busy, set()) == {hosts[9]: "it runs a job"}
    assert Scope(busy_too=True).excluded(pod, busy, set()) == {}


@pytest.mark.parametrize("text", ["gpu01,gpu03,gpu04", "GPU01, gpu[03-04]", "gpu[01,03-04]", "gpu01 gpu03;gpu04,gpu01"])
def test_nodes_are_read_as_they_are_typed(plan, text):
    assert parse_nodes(plan, text) == ("gpu01", "gpu03", "gpu04")


@pytest.mark.parametrize(("text", "cause"), [("gpu1", "Did you mean"), ("gpu[01-", "a range"), (" ", "no node")])
def test_other_nodes_are_refused(plan, text, cause):
    with pytest.raises(UsageError, match=cause):
        parse_nodes(plan, text)


def tuned(effect, noise, seed):
    draw = random.Random(seed)
    return tuning.search(tuning.CANDIDATES["nccl"], lambda s: effect(s) * draw.gauss(1, noise), 5, lambda _: None)


def test_tuning_keeps_a_gain_and_drops_noise_losses_and_failures():
    def effect(settings):
        gain = {"2": 110, "4": 120}.get(settings.get("NCCL_IB_QPS_PER_CONNECTION"), 100)
        return 0 if "NCCL_BUFFSIZE" in settings else gain * (0.8 if "NCCL_CROSS_NIC" in settings else 1)

    outcome = tuned(effect, 0.01, 1)
    assert outcome.winners == {"NCCL_IB_QPS_PER_CONNECTION": "4"}
    assert yaml.safe_load(proposal(outcome, "A test.")) == {"kubernetes": {"environment": outcome.winners}}
    assert sum(bool(tuned(lambda _: 100, 0.05, seed).winners) for seed in range(100)) <= 3
    with pytest.raises(RackwrightError, match="fails with the site's own settings"):
        tuned(lambda _: 0, 0, 1)


def test_a_run_that_is_all_nvlink_needs_no_gpudirect_rdma():
    log = re.sub(r"\[send\] via NET/.*", "via P2P/MNNVL", nccl("all_reduce", 2, NCCL_IB_DISABLE="1"))
    assert (read_run(log, 2, 8).code, read_run(log.replace("MNNVL", "CUMEM"), 2, 8).code) == (None, "nccl.transport")
