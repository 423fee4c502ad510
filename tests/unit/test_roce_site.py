"""A RoCE site: what `check` refuses, and what follows from it."""

import pytest
from roce_site import ROCE
from sites import SMALL, edited, plan_of, problems_of

from rackwright.cli.plan_text import plan_text
from rackwright.plan.export import plan_json
from rackwright.plan.inventory import make_inventory

RAILS = "[10.77.10.0/24, 10.77.11.0/24]"
EIGHT = "roce:\n  rails: [" + ", ".join(f"10.77.{n}.0/24" for n in range(8)) + "]\n"


def test_a_node_has_its_offset_on_each_rail_and_no_infiniband_layer(tmp_path):
    routed = "[{cidr: 10.77.10.0/24, gateway: 10.77.10.1}, {cidr: 10.77.11.0/24, gateway: 10.77.11.1}]"
    inventory = make_inventory(plan_of(tmp_path, edited(RAILS, routed, text=ROCE)))
    assert inventory.host_variables["gpu02"]["roce_rails"] == [
        {"pci": "0000:18:00.0", "address": "10.77.10.102/24", "subnet": "10.77.10.0/24", "gateway": "10.77.10.1"},
        {"pci": "0000:9a:00.0", "address": "10.77.11.102/24", "subnet": "10.77.11.0/24", "gateway": "10.77.11.1"},
    ]
    shared = {"roce_mtu": 4200, "roce_traffic_class": 106, "roce_pfc": True, "roce_routed": True}
    assert inventory.group_variables["layer_roce"] == shared
    assert inventory.groups["layer_roce"] == ["mgmt1", "gpu01", "gpu02"]
    assert not any(inventory.groups[f"layer_{name}"] for name in ("infiniband", "subnet_manager", "switches"))


def test_a_site_without_the_section_has_no_rails(tmp_path):
    plan = plan_of(tmp_path)
    assert plan.managed("roce") == []
    assert "RoCE" not in plan_text(plan_json(plan))


@pytest.mark.parametrize("speed", ["100", "100G", "100GbE", "100gbe", "100 Gb/s", "100GE", "EDR", "hdr100"])
def test_spellings_of_a_rate(tmp_path, speed):
    assert plan_of(tmp_path, edited("400GbE", speed, text=ROCE)).hosts["gpu01"].hardware.hcas[0].speed == "100gbe"


def test_a_shipped_profile_runs_roce_at_the_switches_rate_and_keeps_its_infiniband_storage_ports(tmp_path):
    plan = plan_of(tmp_path, f"{SMALL}{EIGHT}  speed: 200GbE\nfabric: {{speed: ndr, switch_ports: 64}}\n")
    assert [hca.speed for hca in plan.hosts["gpu01"].hardware.roce_ports()] == ["200gbe"] * 8
    assert {port.use for port in plan.wiring.hosts["gpu01"].values()} == {"storage"}
    assert plan.targets["rail"].source.startswith("200 Gb/s")
    assert plan_json(plan)["network_team"]["roce"][7]["ports"] == [{"count": 4, "speed_gbits_s": 200}]


@pytest.mark.parametrize(("mtu", "gbits_s"), [(9000, 372.5), (4200, 372.5), (4191, 365.4), (1500, 351.8)])
def test_the_target_allows_for_the_headers_at_the_sites_mtu(tmp_path, mtu, gbits_s):
    plan = plan_of(tmp_path, edited(RAILS, f"{RAILS}\n  mtu: {mtu}", text=ROCE) + "layers: {roce: external}\n")
    assert plan.targets["rail"].value == pytest.approx(gbits_s, abs=0.05)


def test_unmarked_traffic_is_allowed_without_pfc(tmp_path):
    plan = plan_of(tmp_path, edited(RAILS, f"{RAILS}\n  dscp: 0\n  pfc: false", text=ROCE))
    variables = make_inventory(plan).group_variables["layer_roce"]
    assert variables == {"roce_mtu": 4200, "roce_traffic_class": 2, "roce_pfc": False, "roce_routed": False}


def test_rails_that_others_set_up_are_described_as_they_are(tmp_path):
    text = edited(RAILS, f"{RAILS}\n  dscp: 0\n  mtu: 4096", text=ROCE) + "layers: {roce: external}\n"
    assert plan_of(tmp_path, text).targets["rail"].value == pytest.approx(365.4, abs=0.05)


def test_a_site_may_set_its_own_targets(tmp_path):
    targets = plan_of(tmp_path, ROCE + "targets: {rail_gbits_s: 0.02, rail_latency_us: 20000}\n").targets
    assert (targets["rail"].value, targets["rail_latency"].value) == (0.02, 20000)


def test_the_plan_tells_the_network_team(tmp_path):
    text = plan_text(plan_json(plan_of(tmp_path, ROCE)))
    for words in ("10.77.11.102", "3 ports of 400GbE", "MTU of 4200", "DSCP 26", "PFC on priority 3", "ECN", "DSCP 48"):
        assert words in text
    lossy = plan_text(plan_json(plan_of(tmp_path, edited(RAILS, f"{RAILS}\n  pfc: false\n  dscp: 40", text=ROCE))))
    assert ("no PFC" in lossy, "priority 5" in lossy) == (True, True)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        (RAILS, "10.77.10.0/24", "has 2 compute ports, and roce.rails lists 1"),
        ("10.77.11.0/24", "10.77.10.128/25", "overlaps rail 0's"),
        ("10.77.11.0/24", "10.0.0.0/16", "overlaps the management network"),
        ("10.77.11.0/24", "10.77.11.0/25", "is full"),
        ("10.77.11.0/24", "10.77.11.7/24", "roce.rails.1.cidr cannot be"),
        ("10.77.11.0/24", "{cidr: 10.77.11.0/24, gateway: 10.77.10.1}", "is outside rail 1's subnet"),
        ("10.77.11.0/24", "{cidr: 10.77.11.0/24, gateway: 10.77.11.120}", "among those that group gpu reserves"),
        ("10.77.11.0/24", "{cidr: 10.77.11.0/24, gatway: 10.77.11.1}", "unknown key 'gatway'"),
        (', pci: "0000:9a:00.0"', "", "no PCI address of its own"),
        ("10.77.11.0/24", "{cidr: 10.77.11.0/24, gateway: 10.77.11.1}", "rail 0 has no gateway, and rail 1 has one"),
        (RAILS, f"{RAILS}\n  mtu: 4096", "RDMA packets would hold only 2048"),
        (RAILS, f"{RAILS}\n  mtu: 4191", "RDMA packets would hold only 2048"),
        (RAILS, f"{RAILS}\n  dscp: 0", "PFC would pause that too"),
        (RAILS, f"{RAILS}\n  dscp: 3", "DSCP 3 has priority 0"),
        ("400GbE", "300GbE", "cannot be"),
        ("use: compute", "use: storage", "storage ports run InfiniBand"),
        (f"roce:\n  rails: {RAILS}\n", "", "the site has no roce section"),
        ("groups:", "kubernetes: {address: 10.0.0.9}\ngroups:", "pods need an interface on each rail"),
    ],
)
def test_check_refuses(tmp_path, old, new, words):
    messages = [problem.message for problem in problems_of(tmp_path, edited(old, new, text=ROCE))]
    assert sum(words in message for message in messages) == 1, messages
