"""The audit of a dump. tests/lab/test_ibsim.py runs the same trials on the real ibnetdiscover."""

from collections import Counter

import pytest
from fabrics import WIRED, dump, findings, wiring_of
from sites import cli_json, edited, plan_of, write_site
from support.fault_scenarios import SHAPES, Trial, named, trial_site

from rackwright.lab.netfile import Net
from rackwright.site.cables import End
from rackwright.site.rates import LinkRate

HDR = LinkRate(4, "hdr")
A1, A2, B1 = End("gpu01", "mlx5_0"), End("gpu02", "mlx5_0"), End("gpu01", "mlx5_1")
HEAD = End("mgmt1", "mlx5_0")


@pytest.fixture(scope="module")
def wiring(tmp_path_factory):
    return plan_of(tmp_path_factory.mktemp("wired"), WIRED).wiring


@pytest.fixture
def net(wiring):
    return Net.of(wiring, 1)


def only(wiring, net, **options):
    (finding,) = findings(wiring, net, observer=HEAD, **options)
    return finding


@pytest.mark.parametrize("shape", SHAPES)
def test_seeded_faults_are_named_and_nothing_else(tmp_path, shape):
    wiring = trial_site(tmp_path, *SHAPES[shape]).wiring
    for seed in range(1000, 1010):
        trial = Trial(wiring, seed)
        assert Counter(named(findings(wiring, trial.net, observer=trial.observer))) == Counter(trial.faults), seed


def test_a_swap_names_both_cables_and_how_to_put_them_back(wiring, net):
    net.swap(End("leaf01", 1), End("leaf01", 2))
    finding = only(wiring, net)
    assert finding.part == "cable gpu01 mlx5_0 to leaf01 port 2 and cable gpu02 mlx5_0 to leaf01 port 1"
    assert finding.message == (
        "the cable from gpu01 mlx5_0 is in leaf01 port 2: move it to leaf01 port 1; "
        "the cable from gpu02 mlx5_0 is in leaf01 port 1: move it to leaf01 port 2"
    )


def test_rails_that_are_crossed_at_the_host_are_mended_at_the_host(wiring, net):
    net.swap(A1, B1)
    finding = only(wiring, net)
    assert finding.code == "fabric.wrong_rail"
    assert "the cable from leaf01 port 1 is in gpu01 mlx5_1: move it to gpu01 mlx5_0" in finding.message


def test_cables_that_are_all_one_port_along_are_one_finding(wiring, net):
    for number in range(4, 0, -1):
        net.pull(End("leaf01", number))
        net.plug(End(f"gpu0{number}", "mlx5_0"), End("leaf01", number + 1), HDR)
    finding = only(wiring, net)
    assert (finding.code, finding.message.count("move it")) == ("fabric.misplaced", 4)


def test_a_switch_that_is_slow_throughout_is_one_finding(wiring, net):
    for end, (peer, _) in list(net.links.items()):
        if end.device == "spine02":
            net.plug(end, peer, LinkRate(4, "edr"))
    assert only(wiring, net)[1:3] == ("spine02", "fabric.speed")


def test_a_host_that_the_plan_lacks_is_one_finding(wiring, net):
    for rail in (0, 1):
        net.adapters[stranger := End("gpu05", f"mlx5_{rail}")] = f"gpu05 mlx5_{rail}"
        net.plug(stranger, End(f"leaf0{rail + 1}", 5), HDR)
    assert only(wiring, net)[1:3] == ("gpu05", "fabric.extra")


def test_a_switch_that_the_plan_lacks_is_one_finding(wiring, net):
    net.switches["other"] = 16
    for port in (1, 2):
        net.plug(End("other", port), End("spine01", 14 + port), HDR)
    finding = only(wiring, net)
    assert (finding.code, finding.part) == ("fabric.extra", f"unplanned switch {net.guid(End('other', 0)):#018x}")


def test_a_node_in_maintenance_is_not_missed(tmp_path, net):
    net.pull_all("gpu02")
    assert findings(plan_of(tmp_path, WIRED + "nodes: {gpu02: {state: maintenance}}").wiring, net) == []


DESCRIPTIONS = {
    "rdma-ndd's": lambda end: f"{end.device}.small.test {end.port}",
    "OFED's": lambda end: f"{end.device.upper()} HCA-{int(end.port[-1]) + 1}",
}


@pytest.mark.parametrize("describe", DESCRIPTIONS.values(), ids=DESCRIPTIONS)
def test_hosts_that_rackwright_did_not_name_are_recognised(wiring, net, describe):
    names = {end: describe(end) for end in net.adapters}
    assert findings(wiring, net, names=names) == []
    net.swap(A1, B1)
    assert only(wiring, net, names=names).code == "fabric.wrong_rail"


def test_device_names_that_shifted_when_an_adapter_died_blame_only_that_one(wiring, net):
    net.pull(A1)
    for description in ("gpu01 mlx5_0 0000:9a:00.0", "gpu01 mlx5_0"):
        assert only(wiring, net, names={B1: description}).part == "cable gpu01 mlx5_0 to leaf01 port 1"


def test_a_nameless_adapter_is_known_by_its_place_and_the_report_says_so(tmp_path, capsys, net):
    names = dict.fromkeys((A1, A2), "MT4123 ConnectX6 Mellanox Technologies")
    (tmp_path / "dump").write_text(dump(net, names=names))
    status, report = cli_json(capsys, "fabric", "audit", write_site(tmp_path, WIRED), "--from", tmp_path / "dump")
    assert (status, "2 adapters are known only by their place" in report["results"][0]["message"]) == (0, True)


def test_a_guid_outranks_the_cables(tmp_path, net):
    crossed = {"spine01": "spine02", "spine02": "spine01"}
    pins = {name: {"guid": f"{net.guid(End(other, 0)):#018x}"} for name, other in crossed.items()}
    pinned = plan_of(tmp_path, f"{WIRED}infiniband: {{switches: {pins}}}").wiring
    assert {finding.code for finding in findings(pinned, net)} == {"fabric.swapped"}


def test_from_a_dump_the_live_checks_do_not_apply(tmp_path, capsys, net):
    net.pull(A2)
    (tmp_path / "dump").write_text(dump(net), encoding="utf-16", newline="\r\n")
    status, report = cli_json(capsys, "fabric", "audit", write_site(tmp_path, WIRED), "--from", tmp_path / "dump")
    assert (status, [finding["ends"] for finding in report["findings"]]) == (1, [["gpu02 mlx5_0", "leaf01 port 2"]])
    assert {result["check"]: result["status"] for result in report["results"]} == {
        "cabling": "fail",
        "link-rates": "pass",
        **dict.fromkeys(("link-errors", "subnet-managers", "routing", "partitions"), "not_applicable"),
    }


def test_each_fabric_needs_its_dump_and_a_cable_in_the_wrong_one_is_one_finding(tmp_path, capsys):
    site = edited("rail_optimised: true", "storage: separate", "use: ethernet", "use: storage", text=WIRED)
    net = Net.of(wiring_of(write_site(tmp_path, site)), 1)

    def audit(*observers):
        for observer in observers:
            (tmp_path / observer.device).write_text(dump(net, observer))
        return cli_json(capsys, "fabric", "audit", tmp_path, *(f"--from={tmp_path / o.device}" for o in observers))[1]

    cabling = {result["part"]: result["status"] for result in audit(A1)["results"] if result["check"] == "cabling"}
    assert cabling == {"compute": "pass", "storage": "not_applicable"}
    net.swap(A2, End("gpu02", "mlx5_2"))
    assert [finding["code"] for finding in audit(A1, HEAD)["findings"]] == ["fabric.swapped"]


@pytest.mark.parametrize(
    ("spoil", "says"),
    [
        (lambda text: text[: len(text) // 2].rpartition("\n")[0], "cut short or was edited"),
        (lambda text: text.replace(" 4xHDR", "", 1), "line 7 is cut short or damaged"),
        (lambda text: "ibwarn: [7] mad_rpc_open_port: can't open UMAD port", "can't open UMAD port"),
        (lambda text: "", "no output of ibnetdiscover"),
    ],
)
def test_a_damaged_dump_is_refused_and_not_taken_for_missing_cables(tmp_path, capsys, net, spoil, says):
    (tmp_path / "dump").write_text(spoil(dump(net)))
    status, answer = cli_json(capsys, "fabric", "audit", write_site(tmp_path, WIRED), "--from", tmp_path / "dump")
    assert (status, says in str(answer)) == (2, True), answer
