"""What the infiniband and subnet_manager roles decide. What they do to a real node is tested in the lab."""

import subprocess

import pytest
from ansible_collections.rackwright.cluster.plugins.module_utils import diags, hcas
from fabrics import WIRED, dump, opensm_list
from sites import plan_of

from rackwright.fabric import opensm
from rackwright.lab.netfile import Net
from rackwright.node.readers.ibnetdiscover import parse
from rackwright.node.watchers import textfile, watch
from rackwright.site.cables import End
from rackwright.site.starter import starter

PLANNED = [
    {"use": "compute", "pci": "0000:18:00.0", "device": "mlx5_0"},
    {"use": "compute", "pci": "0000:9a:00.0", "device": "mlx5_1"},
    {"use": "storage", "pci": "0000:aa:00.0", "device": "mlx5_2"},
]
GPU = End("gpu01", "mlx5_0")


def kernel_with(folder, *adapters):
    """The ports of a node whose adapters, given as PCI address and link layer, are numbered as Linux does it."""
    for number, (pci, layer) in enumerate(adapters):
        device = folder / f"class/mlx5_{number}"
        (device / "ports/1").mkdir(parents=True)
        (device / "ports/1/link_layer").write_text(f"{layer}\n")
        (device / "node_guid").write_text(f"0c42:a103:0000:000{number}\n")
        (folder / pci).mkdir()
        (device / "device").symlink_to(folder / pci)
    return hcas.present(folder / "class")


def test_only_compute_ports_that_run_infiniband_carry_training_traffic(tmp_path):
    layers = {"18": "InfiniBand", "29": "InfiniBand", "9a": "Ethernet", "aa": "InfiniBand"}
    ports = kernel_with(tmp_path, *((f"0000:{bus}:00.0", layer) for bus, layer in layers.items()))
    assert dict(hcas.settings(PLANNED, ports).values()) == {"NCCL_IB_HCA": "=mlx5_0:1", "UCX_NET_DEVICES": "mlx5_0:1"}
    assert hcas.descriptions("n1", PLANNED, ports) == {
        "mlx5_0": "n1 mlx5_0 0000:18:00.0",
        "mlx5_3": "n1 mlx5_3 0000:aa:00.0",
    }


def test_when_an_adapter_dies_the_storage_port_does_not_slip_into_its_name(tmp_path):
    ports = kernel_with(tmp_path, ("0000:9a:00.0", "InfiniBand"), ("0000:aa:00.0", "InfiniBand"))
    assert hcas.find(PLANNED[0], ports) is None
    assert hcas.settings(PLANNED, ports)[hcas.NCCL][1] == "=mlx5_0:1"
    assert hcas.find({"guid": "0x0c42a10300000001", "device": "mlx5_0"}, ports)["device"] == "mlx5_1"


def test_the_sites_own_nccl_settings_stay(tmp_path):
    file = tmp_path / "nccl.conf"
    file.write_text("NCCL_DEBUG=WARN\n NCCL_IB_HCA = mlx5\n")
    file.write_text(hcas.with_setting(file, "NCCL_IB_HCA", "=mlx5_0:1"))
    assert file.read_text() == "NCCL_IB_HCA==mlx5_0:1\nNCCL_DEBUG=WARN\n"
    assert hcas.with_setting(file, "NCCL_IB_HCA", "=mlx5_0:1") == file.read_text()


def test_openibd_never_wakes_to_replace_the_descriptions(tmp_path, monkeypatch):
    file = tmp_path / "openib.conf"
    monkeypatch.setattr(hcas, "OPENIB", file)
    assert hcas.openibd_settings() == {}
    file.write_text("ONBOOT=yes\nNODE_DESC_TIME_BEFORE_UPDATE=20\n")
    file.write_text(hcas.openibd_settings()[file])
    read = f". {file}; echo $ONBOOT $NODE_DESC_TIME_BEFORE_UPDATE"
    assert subprocess.check_output(["bash", "-c", read], text=True) == "yes infinity\n"
    assert hcas.openibd_settings() == {}


def test_monitoring_reports_each_planned_port_and_no_other(tmp_path, monkeypatch):
    layers = {"18": "InfiniBand", "29": "InfiniBand", "9a": "Ethernet", "bb": "Ethernet"}
    kernel_with(tmp_path, *((f"0000:{bus}:00.0", layer) for bus, layer in layers.items()))
    for port in tmp_path.glob("class/*/ports/1"):
        (port / "state").write_text("4: ACTIVE\n")
        (port / "counters/link_downed").mkdir(parents=True)  # It cannot be read.
        (port / "counters/port_rcv_errors").write_text("N/A (no PMA)\n")
    first = tmp_path / "class/mlx5_0/ports/1"
    (first / "counters/port_xmit_data").write_text("1234567890123\n")
    monkeypatch.setattr(hcas, "DEVICES", tmp_path / "class")

    def metrics():
        textfile.write(tmp_path / "ports.prom", watch.port_samples({"ports": {p["device"]: p for p in PLANNED}}))
        return (tmp_path / "ports.prom").read_text().splitlines()

    assert metrics() == [
        'rackwright_port_active{device="mlx5_0"} 1',
        'rackwright_port_active{device="mlx5_1"} 0',
        'rackwright_port_active{device="mlx5_2"} 0',
        'rackwright_port_sent_bytes_total{device="mlx5_0"} 4938271560492',
    ]
    (first / "state").write_text("2: INIT\n")
    assert metrics()[0] == 'rackwright_port_active{device="mlx5_0"} 0'


@pytest.fixture(scope="module")
def wiring(tmp_path_factory):
    return plan_of(tmp_path_factory.mktemp("site"), WIRED).wiring


def discover(net, wiring, before=None):
    return opensm.discover(parse(dump(net, End("mgmt1", "mlx5_0"))), wiring, "compute", before or {})


@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.parametrize("with_plan", [True, False])
def test_the_roots_are_the_spines_that_were_found(wiring, seed, with_plan):
    net = Net.of(wiring, seed)
    roots = opensm_list("roots.conf", discover(net, wiring if with_plan else None))
    assert set(roots.split()) == {f"{net.guid(End(name, 0)):#018x}" for name in ("spine01", "spine02")}


def test_the_compute_nodes_are_the_hosts_ports_and_no_aggregation_node(wiring):
    net = Net.of(wiring, 1)
    assert "Aggregation Node" in dump(net)
    listed = opensm_list("compute-nodes.conf", discover(net, wiring)).split()
    assert sorted(listed) == sorted(f"{net.guid(end) + 1:#018x}" for end in net.adapters)


@pytest.mark.parametrize(
    ("version", "speed", "engine", "says"),
    [
        ("3.3.23-3", "HDR", "ftree", None),
        ("3.3.23-3", "NDR", "ftree", "OpenSM 3.3.23-3 cannot run NDR links"),
        ("3.3.24-1", "NDR", "ftree", "OpenSM 3.3.24-1 cannot run NDR links"),
        ("3.3.23-3", "HDR", "ar_updn", "OpenSM 3.3.23-3 has no routing engine ar_updn"),
        ("5.17.0.MLNX20231105.d437ae0a-0.1.2310055", "NDR", "ar_ftree", None),
        ("", "NDR", "ftree", None),
    ],
)
def test_ndr_and_adaptive_routing_need_nvidias_opensm(wiring, version, speed, engine, says):
    found = parse(dump(Net.of(wiring, 1)).replace("xHDR", f"x{speed}"))
    assert opensm.unfit_release(version, found, engine) == says


@pytest.mark.parametrize(("profile", "driver"), [("dgx-a100", "inbox"), ("dgx-h100", "doca-ofed")])
def test_a_new_ndr_site_gets_nvidias_opensm(tmp_path, profile, driver):
    assert plan_of(tmp_path, starter("new", profile, 4)).cluster.infiniband.driver == driver


def test_what_is_off_keeps_its_guid_but_an_adapter_that_moved_does_not(wiring):
    net = Net.of(wiring, 1)
    before = discover(net, wiring)
    net.pull_all("gpu01")
    net.pull_all("spine02")
    assert discover(net, wiring, before) == before
    assert str(GPU) not in discover(net, wiring, {**before, str(GPU): before["gpu02 mlx5_0"]})


def test_partitions_list_the_ports_of_their_hosts():
    guids = {"spine01": "0x1", "a mlx5_0": "0x2", "a mlx5_1": "0x3", "b mlx5_0": "0x4", "c mlx5_0": "0x5"}
    team = {"name": "team", "pkey": 0x10, "full": ["a"], "limited": ["b"]}
    empty = {"name": "later", "pkey": 0x11, "full": ["z"]}
    assert "".join(opensm_list("partitions.conf", guids, [team, empty], 2044).split()) == (
        "Default=0x7fff,ipoib,mtu=4:ALL=full;team=0x0010:0x2=full,0x3=full,0x4=limited;"
    )
    default = {"name": "default", "pkey": 0x7FFF, "full": ["c"]}
    assert "".join(opensm_list("partitions.conf", guids, [default], 4092).split()) == (
        "Default=0x7fff,ipoib,mtu=5:ALL=limited,SELF=full,0x5=full;"
    )


def test_a_subnet_manager_on_any_other_host_is_foreign(wiring):
    net = Net.of(wiring, 1)
    guids = [f"{net.guid(end) + 1:#018x}" for end in (End("mgmt1", "mlx5_0"), GPU)]
    guids.append(f"{net.guid(End('leaf01', 0)):#018x}")
    managers = [{"guid": guid, "state": "master"} for guid in guids]
    foreign = opensm.foreign_managers(parse(dump(net)), wiring, managers, ["mgmt1"])
    assert foreign == [f"a master on gpu01 ({guids[1]})", f"a master on leaf01 ({guids[2]})"]


def test_a_standby_that_the_master_does_not_list_is_asked_itself(monkeypatch):
    def answer(port, tool, lid=1):
        text = f"sm lid {lid} sm guid 0x{lid}, activity count 5 priority 14 state {3 if lid == 1 else 2}"
        return subprocess.CompletedProcess([], 0, text if tool == "sminfo" else "")

    monkeypatch.setattr(diags, "ask", answer)
    assert [manager["state"] for manager in diags.managers({}, [17])] == ["master", "standby"]
