"""From what made-up machines say of themselves to a site that passes `check`, and whose checks name their faults."""

import random
import subprocess
from ipaddress import IPv4Address

import pytest
from fabric_evidence import A1, MASTER, SITE, UPLINK
from fabrics import dump
from sites import cli_json, plan_of, put

from rackwright.acceptance.checks import CHECKS
from rackwright.acceptance.report import coverage
from rackwright.adapters import remote
from rackwright.base.errors import UsageError
from rackwright.lab.netfile import Net
from rackwright.node.readers import ibnetdiscover
from rackwright.operations.discover import logins
from rackwright.operations.discover.found import Found
from rackwright.operations.discover.site_files import read_settings, site_files
from rackwright.plan import make_plan
from rackwright.site import InvalidSiteError, load_site
from rackwright.site.cables import End
from rackwright.site.rates import LinkRate

SLOTS = [f"0000:{bus:02x}:00.0" for bus in range(0x1B, 0x23)]
H100 = {"name": "NVIDIA H100 80GB HBM3", "pcie_max_generation": 5, "pcie_width": 16, "fabric_state": "Completed"}
NFS = {"target": "/data", "source": "nas:/data", "fstype": "nfs4", "options": "rw", "bytes": 9, "root_may_write": True}


def link(name, address, prefix=24, **more):
    entry = {"family": "inet", "scope": "global", "local": address, "prefixlen": prefix}
    mac = "02:00:" + ":".join(f"{int(part):02x}" for part in address.split("."))
    return {"ifname": name, "mtu": 1500, "address": mac, "flags": ["LOWER_UP"], "addr_info": [entry]} | more


def machine(name, address, slots=SLOTS, model="0x2330", prefix=24, **changes):
    gateway = str(IPv4Address(int(IPv4Address(address)) >> (32 - prefix) << (32 - prefix)) + 1)
    facts = {
        "hostname": f"{name}.example.org",
        "boot_id": name,
        "os": "ubuntu-22.04",
        "kernel": "5.15.0-1",
        "product": "Box",
    }
    facts |= {"serial": f"SN-1{name}", "cpu_cores": 112, "cpu_threads": 224, "cpu_sockets": 2, "memory_gib": 2015.4}
    facts |= {"links": [link("eno1", address, prefix), link("docker0", "172.17.0.1", 16)], "login_address": address}
    facts |= {"speeds_mbits_s": {"eno1": 25000}, "default_routes": [{"dev": "eno1", "gateway": gateway}]}
    facts |= {"pci": {slot: {"vendor": "0x10de", "class": "0x030200"} for slot in slots}, "ports": []}
    listed = [H100 | {"mig_mode": "Disabled"} for _ in slots]
    facts["gpus"] = {
        "on_bus": dict.fromkeys(slots, model),
        "listed": listed,
        "architecture": None,
        "driver": "580.95.05",
    }
    return facts | {"drives": ["nvme0n1", "nvme1n1"], "network_mounts": [NFS], "failed": {}} | changes


def fleet(count=4, **changed):
    return {
        f"gpu{n:02}": machine(f"gpu{n:02}", f"10.1.0.{20 + n}", **changed.get(f"gpu{n:02}", {}))
        for n in range(1, count + 1)
    }


def discovered(folder, nodes, **more):
    names = [*nodes, *more.get("unreachable", ())]
    found = Found(nodes, logins={name: {"ansible_host": name} for name in names}, **more)
    site = site_files(found, "found", {})
    assert site.problems == []
    return make_plan(load_site(put(folder, site.files))), site


def findings(plan, nodes, *checks, **evidence):
    evidence |= {f"facts/{name}": facts for name, facts in nodes.items()}
    results = [CHECKS[name].run(plan, evidence, part) for name in checks for part in CHECKS[name].parts(plan)]
    return {(cause.part, cause.code) for result in results for cause in result.causes or [result] if cause.code}


OWN = ("identity", "system", "hardware", "links")


def test_like_nodes_are_one_group_at_their_own_addresses(tmp_path):
    plan, _ = discovered(tmp_path, nodes := fleet())
    ((name, group),) = plan.cluster.groups.items()
    assert (name, group.nodes, group.offset, group.profile, plan.cluster.nodes) == (
        "gpu",
        "gpu[01-04]",
        21,
        "h100-x8",
        {},
    )
    gpus = plan.hosts["gpu01"].hardware.gpus
    assert (gpus.architecture, gpus.nvswitch, gpus.pci, gpus.all_reduce_gbytes_s) == ("hopper", True, SLOTS, 460)
    assert (plan.cluster.domain, plan.cluster.storage.shared.mount, list(plan.cluster.networks)) == (
        "example.org",
        "/data",
        ["management"],
    )
    assert (plan.hosts["gpu03"].serial, findings(plan, nodes, *OWN)) == ("SN-1gpu03", set())
    assert "managed" not in plan.cluster.layers.model_dump().values()


@pytest.mark.parametrize("count", [2, 4])
@pytest.mark.parametrize(
    ("change", "code"),
    [
        ({"slots": SLOTS[1:]}, "host.gpus"),
        ({"slots": []}, "host.gpus"),
        ({"memory_gib": 1951.5}, "host.memory"),
        ({"cpu_cores": 56}, "host.cpu"),
        ({"drives": ["nvme0n1"]}, "host.drives"),
        ({"kernel": "5.15.0-0"}, "host.kernel"),
        ({"speeds_mbits_s": {"eno1": 10000}}, "ethernet.port"),
    ],
)
def test_a_node_that_differs_is_a_finding_and_no_new_model(tmp_path, count, change, code):
    plan, _ = discovered(tmp_path, nodes := fleet(count, gpu02=change))
    assert (len(plan.cluster.profiles), findings(plan, nodes, *OWN)) == (1, {("gpu02", code)})


def test_a_board_has_eight_gpus_even_if_most_have_lost_one(tmp_path):
    plan, _ = discovered(tmp_path, nodes := fleet(3, gpu01={"slots": SLOTS[1:]}, gpu02={"slots": SLOTS[:-1]}))
    assert findings(plan, nodes, *OWN) == {("gpu01", "host.gpus"), ("gpu02", "host.gpus")}


def test_other_models_and_servers_without_gpus_get_their_own_profiles(tmp_path):
    nodes = fleet(gpu04={"model": "0x2335"}) | {"head": machine("head", "10.1.0.2", slots=[])}
    plan, _ = discovered(tmp_path, nodes, schedulers={"slurm": ["gpu01", "gpu02", "gpu04"]}, slurm_host="head")
    assert {name: (host.profile, host.scheduler) for name, host in plan.hosts.items()} == {
        **dict.fromkeys(("gpu01", "gpu02"), ("h100-x8", "slurm")),
        **{"gpu03": ("h100-x8", None), "gpu04": ("h100-x8-2", "slurm"), "head": ("head-server", None)},
    }
    assert ([host.name for host in plan.slurm_controllers], findings(plan, nodes, *OWN)) == (["head"], set())


def test_a_host_that_does_not_answer_stays_in_the_site_and_is_reached_only_by_its_name(tmp_path):
    nodes = fleet()
    del nodes["gpu03"]
    plan, site = discovered(tmp_path, nodes, unreachable={"gpu03": "timed out", "nas01": "refused"})
    assert (plan.hosts["gpu03"].profile, site.left_out) == ("h100-x8", ["nas01"])
    (omitted,) = (entry for entry in coverage.of_run(plan, "quick", [], {"manifest": {}}) if "nas01" in entry["parts"])
    assert "undescribed_hosts" in omitted["reason"]
    assert "ansible_host: gpu03" in site.files["host_vars/gpu03/connection.yml"]
    assert "gpu03 did not answer: timed out" in site.files["cluster.yml"]


def test_placeholders_for_serial_numbers_are_left_out(tmp_path):
    same = {
        f"gpu0{n}": {"serial": text} for n, text in enumerate(["0123456789", "0123456789", "Not Specified", "=1+1"], 1)
    }
    assert {host.serial for host in discovered(tmp_path, fleet(**same))[0].hosts.values()} == {None}


def test_a_tagged_bond_is_described_whole_though_one_node_has_lost_a_member(tmp_path):
    def bonded(number, members):
        bond = link(
            "bond0", "0.0.0.0", addr_info=[], mtu=9000, linkinfo={"info_kind": "bond", "info_data": {"mode": "802.3ad"}}
        )
        vlan = link(
            "bond0.7",
            f"10.2.0.{number}",
            link="bond0",
            mtu=9000,
            linkinfo={"info_kind": "vlan", "info_data": {"id": 7}},
        )
        ports = [link(name, f"0.0.{n}.{number}", addr_info=[], master="bond0") for n, name in enumerate(members)]
        return {"links": [link("eno1", f"10.1.0.{20 + number}"), bond, vlan, *ports]}

    nodes = fleet(3, gpu01=bonded(1, ["ens1"]), gpu02=bonded(2, ["ens1", "ens2"]), gpu03=bonded(3, ["ens1", "ens2"]))
    plan, _ = discovered(tmp_path, nodes)
    data = plan.cluster.networks["data"]
    assert (data.vlan, data.tagged, data.mtu, plan.hosts["gpu01"].hardware.interfaces["data"]) == (
        7,
        True,
        9000,
        ["ens1", "ens2"],
    )


@pytest.mark.parametrize("seed", range(30))
def test_any_names_in_any_subnets_keep_their_addresses(tmp_path, seed):
    chance, nodes, prefix = random.Random(seed), {}, 26
    free = [f"10.{subnet}.0.{n}" for subnet in range(chance.randint(1, 3)) for n in range(2, 63)]
    chance.shuffle(free)
    for form in chance.sample(["gpu{:02}", "node{}", "r1n{:03}", "rack{}-gpu", "login"], chance.randint(1, 4)):
        for name in {form.format(number) for number in chance.sample(range(60), chance.randint(1, 14))}:
            nodes[name] = machine(name, free.pop(), [] if "g" not in form else SLOTS, prefix=prefix)
    plan, _ = discovered(tmp_path, nodes)
    assert {name: str(host.addresses["management"]) for name, host in plan.hosts.items()} == {
        name: facts["login_address"] for name, facts in nodes.items()
    }
    assert findings(plan, nodes, "identity", "links") == set()


def wired(folder, spoil):
    """Return the discovered plan of a fabric whose adapters have no names, and what its checks find."""
    real = plan_of(folder / "real", SITE)
    spoil(net := Net.of(real.wiring, 1))
    seen = dump(net, MASTER, dict.fromkeys(net.adapters, "MT4123 ConnectX6 Mellanox Technologies"))
    nodes = {}
    for host in real.in_service():
        ports = {
            name: {
                "device": name,
                "port": 1,
                "pci": hca.pci or "0000:3b:00.0",
                "guid": f"{net.guid(End(host.name, name)):#018x}",
            }
            | {
                "link_layer": "InfiniBand",
                "up": End(host.name, name) in net.links,
                "interface": None,
                "shares_switch_with_gpu": hca.use == "compute",
            }
            for name, hca in host.hardware.fabric_ports().items()
        }
        slots, address = SLOTS if host.role == "gpu" else [], str(host.addresses["management"])
        nodes[host.name] = machine(host.name, address, slots, ports=list(ports.values()), hcas=ports, no_rdma=[])
    plan, site = discovered(folder / "found", nodes, fabrics=[ibnetdiscover.parse(seen)])
    return plan, site, findings(plan, nodes, "adapters", "cabling", "link-rates", fabric={"dumps": [seen]})


def slowed(end, rate):
    def spoil(net):
        peer = net.links[end][0]
        net.pull(end)
        net.plug(end, peer, rate)

    return spoil


def test_a_sound_fabric_has_its_cables_and_no_finding(tmp_path):
    plan, _, found = wired(tmp_path, lambda net: None)
    real = make_plan(load_site(tmp_path / "real"))
    assert (len(plan.wiring.cables), found) == (len(real.wiring.cables), set())
    assert plan.wiring.hosts["gpu01"] == real.wiring.hosts["gpu01"]


@pytest.mark.parametrize(
    ("spoil", "code"),
    [
        (slowed(A1, LinkRate(1, "hdr")), "fabric.width"),
        (slowed(A1, LinkRate(2, "hdr")), "fabric.width"),
        (slowed(A1, LinkRate(4, "edr")), "fabric.speed"),
        (slowed(UPLINK, LinkRate(2, "hdr")), "fabric.width"),
        (slowed(UPLINK, LinkRate(4, "edr")), "fabric.speed"),
        (lambda net: net.pull(A1), "fabric.uncabled"),
    ],
)
def test_a_bad_link_from_before_the_discovery_is_the_one_finding(tmp_path, spoil, code):
    assert [found for _, found in wired(tmp_path, spoil)[2]] == [code]


def test_a_plug_in_another_rails_leaf_is_pointed_out(tmp_path):
    _, site, _ = wired(tmp_path, lambda net: net.swap(A1, End("gpu01", "mlx5_1")))
    assert "look plugged into another rail: gpu01 mlx5_" in " ".join(site.notes)


@pytest.mark.parametrize(
    ("text", "hosts"),
    [
        ("Head, gpu[08-10]", "head gpu08 gpu09 gpu10"),
        ("n[1-2].example.org;10.0.0.[9-10]", "n1.example.org n2.example.org 10.0.0.9 10.0.0.10"),
    ],
)
def test_hosts_are_names_addresses_and_ranges(text, hosts):
    assert list(logins.of_ranges(text)) == hosts.split()


@pytest.mark.parametrize("text", ["", "-oProxyCommand=x", "root@gpu01", "gpu[3-1]", "10.0.0.[250-260]", "a$(b)"])
def test_anything_else_is_refused(text):
    with pytest.raises(UsageError, match="--hosts"):
        logins.of_ranges(text)


def test_a_mistyped_group_is_refused_and_a_key_is_found_from_any_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (inventory := tmp_path / "hosts.ini").write_text("[login]\nhead ansible_private_key_file=key\n[compute]\ngpu01\n")
    assert logins.of_inventory(inventory, "login")["head"]["ansible_private_key_file"] == str(tmp_path / "key")
    with pytest.raises(UsageError, match="computee"):
        logins.of_inventory(inventory, "login,computee")


def test_an_inventory_gives_the_way_in_and_no_password(tmp_path):
    text = (
        "[gpu]\ng[1:2] ansible_password=secret\n[gpu:vars]\nansible_user={{ me }}\nme=ops\n[other]\nx ansible_port=22\n"
    )
    found = logins.of_inventory(put(tmp_path, {"hosts.ini": text}) / "hosts.ini", "gpu")
    assert found == {name: {"ansible_host": name, "ansible_user": "ops"} for name in ("g1", "g2")}


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("tragets: {}", "Did you mean 'targets'"),
        ("\ntargets: {under_peers: 5}", "settings.yml:2"),
        ("- a", "settings.yml"),
    ],
)
def test_bad_settings_are_named_with_their_line(tmp_path, text, says):
    with pytest.raises(InvalidSiteError, match=says):
        read_settings(put(tmp_path, {"settings.yml": text}) / "settings.yml")


def test_the_command_names_nodes_as_they_name_themselves_and_lists_the_silent(tmp_path, monkeypatch, capsys):
    answers = {f"10.1.0.2{n}": facts for n, facts in enumerate(fleet().values(), 1)} | {"alias": fleet()["gpu01"]}
    monkeypatch.setattr(
        remote.Remote, "probe", lambda _, host, *words, **more: answers.get(host, {"error": "no route"})
    )
    status, answer = cli_json(capsys, "discover", tmp_path / "site", "--hosts=10.1.0.[21-25],alias", "--user=ops")
    assert (status, answer["nodes"], answer["unreachable"]) == (1, 4, {"10.1.0.25": "no route"})
    listed = subprocess.run(
        ["ansible-inventory", "-i", tmp_path / "site", "--host=gpu02"], capture_output=True, text=True, input=""
    )
    assert all(words in listed.stdout for words in ('"ansible_host": "10.1.0.22"', '"ansible_user": "ops"')), (
        listed.stderr
    )
    assert cli_json(capsys, "discover", tmp_path / "site", "--hosts=gpu01")[0] == 2
