import pytest
from cache_evidence import FAULTS as CACHE_FAULTS
from evidence import SITE, fio, fio_job, healthy, iperf, judge, put
from fabric_evidence import FAULTS as FABRIC_FAULTS
from gpu_evidence import FAULTS as GPU_FAULTS
from health_evidence import FAULTS as HEALTH_FAULTS
from hypothesis import given
from hypothesis import strategies as st
from job_evidence import FAULTS as JOB_FAULTS
from kubernetes_evidence import FAULTS as KUBERNETES_FAULTS
from roce_evidence import FAULTS as ROCE_FAULTS
from sites import SHEET, edited, plan_of
from slurm_evidence import FAULTS as SLURM_FAULTS
from storage_evidence import FAULTS as STORAGE_FAULTS

from rackwright.acceptance import report
from rackwright.acceptance.checks import CHECKS
from rackwright.acceptance.checks.bandwidth import read_measurement
from rackwright.acceptance.checks.check import Status
from rackwright.acceptance.checks.codes import REMEDIES
from rackwright.acceptance.checks.pairs import next_pairs


@pytest.fixture(scope="module")
def plan(tmp_path_factory):
    return plan_of(tmp_path_factory.mktemp("site"), SITE, SHEET)


G, M, ALONE = "facts/gpu01", "facts/mgmt3", ("shared-read/gpu01", "alone", 0)
# Where the evidence is spoilt and how, and then the one result that must fail.
FAULTS = [
    ((G, "hostname"), "other", "identity", "gpu01", "host.name"),
    ((G, "links", 0, "address"), "02:00:00:00:00:09", "identity", "gpu01", "host.mac"),
    ((G, "serial"), "SN009", "identity", "gpu01", "host.serial"),
    ((G, "os"), "debian-12", "system", "gpu01", "host.os"),
    ((G, "kernel"), "6.12.2", "system", "gpu01", "host.kernel"),
    ((G, "cpu_cores"), 56, "hardware", "gpu01", "host.cpu"),
    ((G, "memory_gib"), 2015 - 64, "hardware", "gpu01", "host.memory"),
    ((G, "pci", "gpu3", "vendor"), "0xffff", "hardware", "gpu01", "host.gpus"),
    ((G, "pci"), {n: {"vendor": "0x10de", "class": "0x0302"} for n in "01234567"}, "hardware", "gpu01", "host.hca"),
    ((G, "users"), {}, "accounts", "gpu01", "base.accounts"),
    ((G, "users", "red-dev", "gids"), [3001, 3002], "accounts", "gpu01", "base.accounts"),
    ((G, "groups", "blue"), 7, "accounts", "gpu01", "base.accounts"),
    ((G, "clock", "synchronised"), False, "clock", "gpu01", "base.clock"),
    ((G, "clock", "offset_s"), -0.2, "clock", "gpu01", "base.clock"),
    ((G, "clock", "stratum"), 11, "clock", "gpu01", "base.clock"),
    ((G, "sshd", "passwordauthentication"), "yes", "ssh", "gpu01", "base.ssh"),
    ((G, "unattended_upgrades"), True, "upgrades", "gpu01", "base.upgrades"),
    ((G, "unheld_kernels"), ["linux-image-generic"], "upgrades", "gpu01", "base.upgrades"),
    ((G, "trusted"), [], "trust", "gpu01", "ca.untrusted"),
    ((G, "tools", "fio"), False, "tools", "gpu01", "benchmarks.missing"),
    ((G, "links", 0, "addr_info", 0, "prefixlen"), 16, "links", "gpu01", "ethernet.address"),
    ((M, "links", 1, "mtu"), 1500, "links", "mgmt3", "ethernet.mtu"),
    ((G, "links", 0, "flags"), ["UP"], "links", "gpu01", "ethernet.port"),
    ((G, "speeds_mbits_s", "eno3"), 1000, "links", "gpu01", "ethernet.port"),
    (
        ("bandwidth-management/gpu01", "trials", 0, "outputs", 1),
        iperf(8),
        "bandwidth-management",
        "gpu01",
        "ethernet.slow",
    ),
    (
        ("bandwidth-data/mgmt3", "trials", 0, "outputs", 0),
        "iperf3: no route",
        "bandwidth-data",
        "mgmt3",
        "ethernet.no_traffic",
    ),
    ((G, "mounts", 1, "target"), "/other", "scratch", "gpu01", "scratch.unmounted"),
    ((G, "mounts", 1, "label"), "system", "scratch", "gpu01", "scratch.other_mount"),
    ((G, "mounts", 0, "fstype"), "ext4", "shared", "gpu01", "storage.other_mount"),
    ((G, "mounts", 0, "options"), "ro,noatime", "shared", "gpu01", "storage.unmounted"),
    (("shared-read/gpu01", "output"), fio(fio_job(0.4)), "all-read", "/shared", "storage.slow"),
    (("shared-read/gpu01", "started"), 110, "all-read", "/shared", "storage.slow"),
    (("shared-read/gpu01", "output"), fio(fio_job(error=5)), "client-read", "gpu01", "storage.read_error"),
    (ALONE, fio(fio_job(0.94), fio_job(name="single")), "client-alone", "gpu01", "storage.slow_client"),
    (ALONE, fio(fio_job(), fio_job(name="single", ms=2.1)), "read-latency", "gpu01", "storage.latency"),
    ((M, "s3_server"), {"live": False, "cause": "refused"}, "s3-server", "mgmt3", "minio.down"),
    ((M, "mounts", 3, "label"), None, "s3-server", "mgmt3", "minio.drive"),
    ((M, "s3_server", "certificate_days"), 29, "s3-server", "mgmt3", "minio.certificate"),
    (("s3-round-trip/gpu01", "failure"), "PUT failed", "s3-round-trip", "gpu01", "s3.round_trip"),
    (("s3-throughput", "read", "gpu01", "seconds"), 2, "s3-read", "s3", "s3.slow"),
    (("s3-throughput", "write", "gpu01", "seconds"), 4, "s3-write", "s3", "s3.slow"),
    (("s3-wrong-secret", "endpoints", "https://s2", "wrong plain"), 200, "s3-wrong-secret", "s3", "s3.wrong_secret"),
    (("s3-wrong-secret", "endpoints", "https://s2", "wrong trailer"), 200, "s3-wrong-secret", "s3", "s3.wrong_secret"),
    (("s3-wrong-secret", "endpoints", "https://s1", "right trailer"), 403, "s3-wrong-secret", "s3", "s3.right_secret"),
    (("s3-isolation/team-blue", "statuses", "team-red"), 200, "s3-isolation", "team-blue", "s3.isolation"),
    (("s3-isolation/team-blue", "statuses", "team-blue"), 403, "s3-isolation", "team-blue", "s3.isolation"),
    (("bmc/gpu01", "firmware", 0, "version"), "1.1", "bmc-firmware", "gpu01", "bmc.firmware"),
    *GPU_FAULTS,
    *HEALTH_FAULTS,
    *STORAGE_FAULTS,
    *KUBERNETES_FAULTS,
    *JOB_FAULTS,
    (("monitoring/gpu01", "metrics"), ["rackwright-watch is failed"], "metrics", "gpu01", "monitoring.no_metrics"),
    (("monitoring/mgmt3", "servers"), ["prometheus is inactive"], "monitoring", "mgmt3", "monitoring.down"),
    (("monitoring/mgmt3", "repair"), ["rackwright-repair is failed"], "repair", "mgmt3", "repair.down"),
]


def test_a_sound_cluster_passes_every_check(plan):
    results = judge(plan, healthy(plan))
    assert {result.check for result in results if result.status is Status.PASS} >= {fault[2] for fault in FAULTS}
    assert report.build(results, healthy(plan))["verdict"] == "accepted"


@pytest.mark.parametrize(("place", "value", "check", "part", "code"), FAULTS, ids=[fault[-1] for fault in FAULTS])
def test_each_fault_fails_one_check_of_one_part(plan, place, value, check, part, code):
    evidence = healthy(plan)
    put(evidence, place, value)
    failures = [result for result in judge(plan, evidence) if result.status is Status.FAIL]
    assert [(result.check, result.part, result.code) for result in failures] == [(check, part, code)]
    assert failures[0].remedy


def test_every_check_and_code_has_a_case_in_which_it_fails():
    cases = [*FAULTS, *ROCE_FAULTS, *FABRIC_FAULTS, *SLURM_FAULTS, *CACHE_FAULTS]
    assert set(CHECKS) - {case[-3] for case in cases} == {"reachable", "bmc-login"}
    assert set(REMEDIES) - {case[-1] for case in cases} == {
        "host.unreachable",
        "ethernet.network_slow",
        "evidence.missing",
        *("bmc.unreachable", "bmc.certificate", "bmc.login", "bmc.unreadable"),  # Below, and in test_bmc.py.
        *("fabric.slow_uplink", "fabric.slow_path"),  # In test_culprits.py.
        *("gpu.test_failed", "gpu.results_disagree"),  # In test_gpu_compute.py.
        *("ethernet.bond_down", "ethernet.bond_member", "ethernet.bond_mode", "ethernet.bond_monitor"),  # test_bonds.py
        "fabric.slow_uplinks",  # In test_adaptive_rails.py.
        *("fabric.uncabled", "host.drives"),  # In test_discover.py.
        "bmc.log_full",  # In test_health_checks.py.
        "backups.late",  # In test_daily_backups.py.
        "ethernet.vlan",  # There too.
        *("gpu.undescribed", "gpu.unreadable", "gpu.diag_skipped"),
        *("gpu.driver_down", "gpu.driver_version"),  # In test_gpu_checks.py.
        *("kubernetes.no_pod", "inference.down"),  # In test_kubernetes.py.
        *("benchmarks.left_out", "mpi.all_slow", "training.failed"),  # In test_jobs.py.
        *("host.disk", "monitoring.cordoned", "monitoring.cordon_limit"),  # Only alerts have them: test_alerts.py.
        *("bmc.no_route", "fabric.incomplete", "scale.server_down", "repair.needs_person", "repair.stopped"),
        *("repair.handled", "repair.test_failed", "repair.declining"),
    }


@pytest.mark.parametrize(
    ("answer", "check", "code"),
    [
        ({"error": "refused", "code": "bmc.login"}, "bmc-login", "bmc.login"),
        ({"on": True, "firmware": []}, "bmc-firmware", "bmc.unreadable"),
        ({"on": True, "firmware": [{"id": "BMC", "name": "BMC", "version": "1.10"}]}, "bmc-firmware", "bmc.unreadable"),
        ({"on": True, "firmware": [{"id": "BIOS", "name": "", "version": ""}]}, "bmc-firmware", "bmc.unreadable"),
    ],
)
def test_a_bmc_that_says_nothing_is_an_error_and_no_match(plan, answer, check, code):
    result = CHECKS[check].run(plan, {"bmc/gpu01": answer}, "gpu01")
    assert (result.status, result.code) == (Status.ERROR, code)


def test_an_unreachable_node_is_one_error_and_the_rest_are_judged(plan):
    evidence = healthy(plan)
    lost = {"error": "cannot be reached", "code": "host.unreachable"}
    evidence.update({key: lost for key in evidence if key.endswith("/gpu02")})
    evidence["shared-read/gpu01"]["output"] = fio(fio_job(2))
    built = report.build(judge(plan, evidence), evidence)
    assert [(f["part"], f["code"], f["status"]) for f in built["findings"]] == [("gpu02", "host.unreachable", "error")]
    assert {r["status"] for r in built["results"] if r["part"] == "gpu02"} == {"error"}
    assert not built["ok"]


def test_with_no_evidence_nothing_passes(plan):
    results = judge(plan, {})
    assert {result.code for result in results if result.status is not Status.NOT_APPLICABLE} == {"evidence.missing"}


def test_a_layer_that_is_off_does_not_apply_and_an_external_one_is_judged(tmp_path):
    plan = plan_of(tmp_path, edited("layers: {", "layers: {ca: external, base: off, ", text=SITE), SHEET)
    evidence = healthy(plan)
    put(evidence, (G, "trusted"), [])
    results = {(result.check, result.part): result for result in judge(plan, evidence)}
    assert results["clock", "site"].message == "the base layer is off"
    assert results["trust", "gpu01"].status is Status.FAIL


def test_a_result_carries_its_figures_target_and_kind_of_evidence(plan):
    evidence = healthy(plan)
    put(evidence, (G, "stand_ins"), ["storage"])
    result = CHECKS["all-read"].run(plan, evidence, "/shared")
    assert (result.measured, result.target) == ({"rate_gbytes_s": 7}, {"rate_gbytes_s": 6.5})
    assert (result.target_source, result.evidence) == ("targets.shared_read_gbytes_s in cluster.yml", "stand-in")
    assert CHECKS["clock"].run(plan, evidence, "gpu01").evidence == "measured"


def search(plan, slow, flaky=()):
    """Run the real search on a model in which a pair is as slow as its slower node. Return the blamed."""
    hosts, evidence, trials = list(plan.hosts), healthy(plan), []
    evidence.update({f"bandwidth-management/{host}": {"trials": []} for host in hosts})
    while pairs := next_pairs(hosts, trials, plan.targets["ethernet_management"].value):
        assert len({host for pair in pairs for host in pair}) == 2 * len(pairs)
        bad = {*slow, *(() if trials else flaky)}
        for pair in pairs:
            entry = {"pair": pair, "outputs": [iperf(9.4), iperf(2 if bad & set(pair) else 9.4)]}
            trials.append(read_measurement(entry))
            for host in pair:
                evidence[f"bandwidth-management/{host}"]["trials"].append(entry)
    results = [CHECKS["bandwidth-management"].run(plan, evidence, host) for host in hosts]
    return {result.part: result.code for result in results if result.code}


HOSTS = st.sampled_from(["mgmt1", "mgmt2", "mgmt3", "gpu01", "gpu02", "gpu03", "gpu04"])


@given(slow=st.sets(HOSTS, max_size=3))
def test_the_search_names_the_slow_nodes_and_no_others(plan, slow):
    assert search(plan, slow) == dict.fromkeys(slow, "ethernet.slow")


@given(flaky=HOSTS)
def test_one_bad_measurement_blames_nobody(plan, flaky):
    assert search(plan, (), [flaky]) == {}


def test_a_network_that_is_slow_everywhere_is_not_blamed_on_a_node(plan):
    assert search(plan, plan.hosts) == dict.fromkeys(plan.hosts, "ethernet.network_slow")


@pytest.mark.parametrize("answer", ["timed out", 503, None])
def test_an_upload_that_was_not_answered_is_no_refusal_of_a_wrong_secret(plan, answer):
    evidence = healthy(plan)
    put(evidence, ("s3-wrong-secret", "endpoints", "https://s2", "wrong trailer"), answer)
    assert CHECKS["s3-wrong-secret"].run(plan, evidence, "s3").status is Status.ERROR
    assert CHECKS["s3-wrong-secret"].run(plan, {"s3-wrong-secret": {"endpoints": {}}}, "s3").status is Status.ERROR


@pytest.mark.parametrize(("mode", "status"), [("managed", Status.ERROR), ("external", Status.NOT_APPLICABLE)])
def test_a_teams_key_may_be_missing_only_for_an_external_service(tmp_path, mode, status):
    plan = plan_of(tmp_path, edited("layers: {", f"layers: {{minio: {mode}, ", text=SITE))
    assert CHECKS["s3-isolation"].run(plan, {"s3-isolation/team-red": {"no_key": "x"}}, "team-red").status is status
