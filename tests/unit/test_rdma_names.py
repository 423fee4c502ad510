"""Adapters' names: on a node that boots, in a converge, and as pods and Storage Scale are given them."""

import json
import subprocess
from itertools import permutations

import pytest
from ansible_collections.rackwright.cluster.plugins.module_utils import renaming
from ansible_collections.rackwright.cluster.plugins.modules import rdma_names as module
from sites import ROOT, SMALL, plan_of

from rackwright.plan import kubernetes, make_plan, rdma_names
from rackwright.plan.storage_variables import verbs_ports
from rackwright.site import load_site
from rackwright.site.hardware import shipped_profile

KUBERNETES = SMALL.replace("  pods:", "  services: {cidr: 10.96.0.0/16}\n  pods:") + (
    "kubernetes: {address: 10.0.0.9}\nversions: {kubernetes: 1.34.3}\n"
)
MIXED = KUBERNETES.replace(
    "storage:\n", "  old: {role: gpu, nodes: old01, profile: dgx-a100, offset: 201, capacity: 1, racks: m1}\nstorage:\n"
)
A, B, C, D = SLOTS = [f"0000:{bus}:00.0" for bus in ("18", "29", "40", "9a")]
PLANNED = [{"name": "mlx5_0", "pci": A}, {"name": "mlx5_1", "pci": C}, {"name": "mlx5_2", "pci": D}]
BY_NAME = [{"name": f"mlx5_{n}", "device": f"mlx5_{n}"} for n in range(3)]


class Machine:
    """Follows the kernel's alloc_name and ib_device_rename, and rdma-core's 60-rdma-persistent-naming.rules."""

    def __init__(self, root, monkeypatch):
        self.root, self.devices, self.renamed, self.reason = root, root / "class/infiniband", [], None
        self.devices.mkdir(parents=True)
        for name, value in {"SYS": root, "RUN": root, "SETTINGS": root / "settings.json", "_BOOT_WAIT_S": 0}.items():
            monkeypatch.setattr(renaming, name, value)
        monkeypatch.setattr(renaming.subprocess, "run", self.run)
        monkeypatch.setattr(module.pending, "ensure", lambda work, name, reason: setattr(self, "reason", reason))

    def run(self, command, check):
        if command[:3] == ["rdma", "dev", "set"]:
            old, new = self.devices / command[3], self.devices / command[5]
            if new.exists():
                raise subprocess.CalledProcessError(1, command, stderr="error: File exists")
            assert len(new.name) < 20
            old.rename(new)
            self.renamed.append(old.name)

    def add(self, pci, by_path=False, has_rule=True):
        free = next(name for n in range(99) if not (self.devices / (name := f"mlx5_{n}")).exists())
        slot = self.root / "bus/pci/devices" / pci
        slot.mkdir(parents=True, exist_ok=True)
        (slot / "vendor").write_text("0x15b3\n")
        device = self.devices / (f"ibp{int(pci[5:7], 16)}s0f{pci[-1]}" if by_path else free)
        device.mkdir()
        (device / "device").symlink_to(slot)
        if has_rule:
            (self.root / f"{renaming.ADDED}{pci}").touch()

    def remove(self, pci):
        device = self.devices / renaming.present()[pci]
        (device / "device").unlink()
        device.rmdir()

    def start_service(self):
        renaming.name_added(json.loads(renaming.SETTINGS.read_text()))
        return renaming.present()

    def boot(self, slots, by_path=False):
        for pci in renaming.present():
            self.remove(pci)
        has_rule = renaming.SETTINGS.exists()
        for pci in slots:
            self.add(pci, by_path, has_rule)
        return self.start_service() if has_rule else renaming.present()

    def converge(self, adapters, reserved=()):
        work = module.Work(False)
        module.converge({"adapters": adapters, "reserved": list(reserved)}, work)
        renaming.SETTINGS.write_text(json.dumps(work.results["settings"]))
        return self.start_service()


@pytest.fixture
def machine(tmp_path, monkeypatch):
    return Machine(tmp_path / "machine", monkeypatch)


@pytest.mark.parametrize("by_path", [False, True], ids=["OFED", "inbox"])
@pytest.mark.parametrize("count", [4, 3], ids=["whole", "one lost"])
def test_each_adapter_has_its_name_and_none_has_anothers_in_any_order_of_probing(machine, by_path, count):
    machine.converge(PLANNED)
    for slots in permutations(SLOTS, count):
        names = machine.boot(slots, by_path)
        assert names.pop(B, None) not in {"mlx5_0", "mlx5_1", "mlx5_2"}
        assert names == {adapter["pci"]: adapter["name"] for adapter in PLANNED if adapter["pci"] in slots}


def test_a_converge_renames_nothing_and_asks_for_a_reboot(machine):
    before = machine.boot([A, C, D], by_path=True)
    assert (machine.converge(PLANNED), machine.renamed) == (before, [])
    assert "ibp24s0f0 to mlx5_0, ibp64s0f0 to mlx5_1" in machine.reason
    after = machine.boot([A, C, D], by_path=True)
    assert (machine.converge(PLANNED), machine.reason) == (after, None)


def test_an_adapter_that_comes_back_gets_its_name_but_takes_none_from_one_in_use(machine):
    machine.boot(SLOTS)
    machine.converge(PLANNED)  # Until a reboot, B holds the name of C, and C that of D.
    for pci in (A, D):
        machine.remove(pci)
    for pci in (D, A):
        machine.add(pci)
    assert machine.start_service() == {A: "mlx5_0", B: "mlx5_1", C: "mlx5_2", D: "rdma_0000_9a_00_0"}


def test_a_rename_that_fails_is_not_left_for_the_next_converge(machine):
    machine.converge(PLANNED)
    (machine.devices / "mlx5_0").mkdir()  # Soft-RoCE, which has no PCI parent.
    with pytest.raises(subprocess.CalledProcessError):
        machine.boot([A, C, D])
    machine.renamed.clear()
    machine.converge(PLANNED)
    assert (machine.renamed, bool(machine.reason)) == ([], True)


@pytest.mark.parametrize("by_path", [False, True])
def test_adapters_with_no_address_in_the_profile_outlast_the_loss_of_a_neighbour(machine, by_path):
    machine.boot([A, C, D], by_path)
    machine.converge(BY_NAME)
    assert machine.boot([C, D], by_path) == {C: "mlx5_1", D: "mlx5_2"}
    machine.converge(BY_NAME)
    assert machine.boot([D, C, A], by_path) == {A: "mlx5_0", C: "mlx5_1", D: "mlx5_2"}


def test_addresses_are_not_learnt_while_the_names_are_shifted(machine):
    machine.boot([C, D])
    machine.converge(BY_NAME, ["mlx5_0"])
    assert machine.boot([A, C, D]) == {A: "mlx5_0", C: "mlx5_1", D: "mlx5_2"}


def test_the_a100_profiles_have_the_vendors_names():
    for profile, numbers in (("dgx-a100", range(8)), ("dgx-a100-80gb", (0, 1, 2, 3, 6, 7, 8, 9))):
        ports = shipped_profile(profile).fabric_ports()
        assert [name for name in ports if ports[name].use == "compute"] == [f"mlx5_{n}" for n in numbers]


@pytest.mark.parametrize("host", ["gpu01", "old01"])
def test_in_a_mixed_site_pods_get_every_rail_and_scale_every_storage_port(tmp_path, machine, host):
    plan = plan_of(tmp_path, MIXED)
    hardware = plan.hosts[host].hardware
    machine.converge(*rdma_names.hardware_variables(plan, hardware).values())
    undescribed = ["0000:61:00.0", "0000:61:00.1"]
    names = machine.boot(sorted([*(hca.pci for hca in hardware.hcas), *undescribed]))
    listed = kubernetes.job_environment(plan)["NCCL_IB_HCA"].removeprefix("=").split(",")
    assert {pci for pci in names if f"{names[pci]}:1" in listed} == {hca.pci for hca in hardware.ports("compute")}
    assert verbs_ports(plan, hardware) == sorted(f"{names[hca.pci]}/1" for hca in hardware.ports("storage"))


def test_names_that_clash_on_hosts_that_are_not_ours_are_not_given_to_pods(tmp_path):
    plan = plan_of(tmp_path, MIXED + "layers: {infiniband: external}\n")
    assert "NCCL_IB_HCA" not in kubernetes.job_environment(plan)
    assert verbs_ports(plan, plan.hosts["gpu01"].hardware) == ["mlx5_1/1", "mlx5_7/1"]


def test_two_kinds_of_node_whose_names_do_not_clash_keep_them():
    plan = make_plan(load_site(ROOT / "inventory/deep-thought"))
    assert sorted(rdma_names.pod_ports(plan)) == [f"mlx5_{n}:1" for n in (0, 1, 2, 3, 6, 7, 8, 9)]
