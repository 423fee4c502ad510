"""The gpu role's decisions, and the stand-in that the lab runs them on."""

from collections import Counter
from xml.etree import ElementTree

import pytest
from ansible_collections.rackwright.cluster.plugins.module_utils import gpus, nvidia
from ansible_collections.rackwright.cluster.plugins.modules import preflight
from evidence import SITE, healthy
from gpu_evidence import query, said
from sites import CAPTURES, plan_of

from rackwright.acceptance.checks import CHECKS
from rackwright.lab import home
from rackwright.lab.stand_ins import pci
from rackwright.lab.stand_ins.gpu import hardware
from rackwright.lab.stand_ins.gpu.node import __main__ as tools
from rackwright.lab.stand_ins.gpu.node import driver
from rackwright.node.probes import gpu_samples as sampler
from rackwright.node.readers import READERS, gpu_samples
from rackwright.plan.inventory import make_inventory
from rackwright.site.starter import starter


def write(root, path, content):
    (root / path).parent.mkdir(parents=True, exist_ok=True)
    (root / path).write_bytes(content)


@pytest.mark.parametrize(
    ("system", "version", "modules", "names"),
    [
        ("ubuntu", "570.172.08", "open", "nvidia-dkms-570-open nvidia-driver-570-open nvidia-fabricmanager-570"),
        ("ubuntu", "580.95.05", "proprietary", "nvidia-dkms-580 nvidia-driver-580 nvidia-fabricmanager"),
        ("debian", "580.95.05", "open", "nvidia-kernel-open-dkms nvidia-driver-cuda nvidia-fabricmanager"),
    ],
)
def test_package_names(system, version, modules, names):
    params = {"version": version, "modules": modules, "source": "nvidia", "nvswitch": True}
    assert nvidia.driver_packages(params, system)[:3] == names.split()
    assert nvidia.driver_packages({**params, "nvswitch": False}, system) == names.split()[:2]


def test_acs_goes_off_only_above_gpus_and_adapters(tmp_path, monkeypatch):
    monkeypatch.setattr(gpus, "SYS", tmp_path)
    hardware.write_sysfs(home.host("gpu01"), tmp_path)
    other = pci.Device("0000:00:1f.0", pci.BROADCOM, 1, pci.BRIDGE, 4, bus_below=0xF0)
    other.write(tmp_path)
    assert len(gpus.bridges_with_acs()) == 4
    gpus.disable_acs()
    assert gpus.bridges_with_acs() == {}
    assert (tmp_path / "bus/pci/devices" / other.address / "config").read_bytes() == other.config()


class TestPreflight:
    @pytest.fixture(autouse=True)
    def _node(self, tmp_path):
        self.root = tmp_path
        write(tmp_path, "etc/os-release", b'ID=debian\nVERSION_ID="13"\n')

    def refusals(self, **params):
        given = {"layers": ["gpu"], "takeover": [], "gpu_kernel": "6.12.1", "gpu_limits": []}
        return " ".join(preflight.refusals(self.root, given | params))

    def test_secure_boot_needs_the_key_that_dkms_signs_with(self):
        write(self.root, "sys/firmware/efi/efivars/SecureBoot-8be4", b"\6\0\0\0\1")
        write(self.root, "var/lib/dkms/mok.pub", b"certificate")
        assert "enrol /var/lib/dkms/mok.pub" in self.refusals()
        write(self.root, "sys/firmware/efi/mok-variables/MokListRT", b"another certificate, and more")
        assert self.refusals() == ""

    def test_a_foreign_driver_needs_a_takeover_except_on_dgx_os(self):
        write(self.root, "usr/bin/nvidia-smi", b"")
        assert "Add 'gpu' to the site's takeover" in self.refusals()
        assert self.refusals(takeover=["gpu"]) == ""
        write(self.root, "etc/dgx-release", b"")
        assert self.refusals() == ""

    def test_the_nodes_own_kernel_is_held_to_the_limits(self):
        limit = {"reason": "it does not build", "kernel_from": [6, 12], "kernel_below": [99], "system": ""}
        assert "Linux 6.12.1, and it does not build" in self.refusals(gpu_limits=[limit])
        assert self.refusals(gpu_limits=[limit], gpu_kernel="6.8.0") == ""

    def limits_of_init(self, profile):
        plan = plan_of(self.root / profile, starter("new", profile, 4))
        return plan.cluster.versions.os, make_inventory(plan).group_variables["gpu"]["preflight_gpu_limits"]

    def test_peermem_on_ubuntu_needs_an_old_kernel_nvidias_or_an_ofed(self):
        write(self.root, "etc/os-release", b'ID=ubuntu\nVERSION_ID="22.04"\n')
        system, limits = self.limits_of_init("dgx-1")
        assert system == "ubuntu-22.04"
        assert "have no peer memory" in self.refusals(gpu_limits=limits, gpu_kernel="6.8.0-45-generic")
        for kernel in ("5.15.0-119-generic", "6.8.0-1013-nvidia"):
            assert self.refusals(gpu_limits=limits, gpu_kernel=kernel) == ""
        assert self.refusals(gpu_limits=self.limits_of_init("dgx-h100")[1], gpu_kernel="6.8.0-45-generic") == ""
        write(self.root, "usr/bin/ofed_info", b"")
        assert self.refusals(gpu_limits=limits, gpu_kernel="6.8.0-45-generic") == ""

    def test_a_foreign_dhcp_server_needs_a_takeover(self):
        write(self.root, "etc/dnsmasq.d/pxe", b"dhcp-range=10.0.0.1,10.0.0.9")
        assert "did not set up the DHCP server" in self.refusals(layers=["foreman"])
        assert self.refusals(layers=["foreman"], takeover=["foreman"]) == ""


class TestStandIn:
    @pytest.fixture(autouse=True)
    def _node(self, tmp_path, monkeypatch):
        (sys := tmp_path / "var/lib/lab-sys").mkdir(parents=True)
        hardware.write_sysfs(home.host("gpu01"), sys)
        (tmp_path / "sys").symlink_to(sys)
        write(sys, "module/nvidia/version", b"580.95.05")
        write(tmp_path, "usr/lib/x86_64-linux-gnu/libnvidia-ml.so.580.95.05", b"")
        (tmp_path / "usr/lib/x86_64-linux-gnu/libnvidia-ml.so.1").symlink_to("libnvidia-ml.so.580.95.05")
        monkeypatch.setattr(driver, "ROOT", tmp_path)
        monkeypatch.setattr(driver, "is_active", lambda unit: True)
        self.run, self.refusal = lambda name, *words: tools.TOOLS[name](*map(str, words)), driver.RefusalError
        monkeypatch.setattr(gpus, "tool", lambda *words, accept=(): self.run(*words))

    def test_mig_is_laid_out_changed_and_removed(self):
        self.run("nvidia-smi", "-i", 0, "-mig", 1)
        self.run("nvidia-smi", "mig", "-i", 0, "-cgi", "7g.80gb", "-C")
        for wanted in ({1: ["4g.40gb", "3g.40gb"]}, {1: ["7g.80gb"], 2: ["1g.10gb"]}, {}):
            gpus.lay_out(wanted)
            assert gpus.layout() == wanted
        with pytest.raises(self.refusal, match="No MIG-enabled"):
            self.run("nvidia-smi", "mig", "-i", 1, "-cgi", "7g.80gb")

    def diagnosed(self, tmp_path, settings="", mig_mode="Disabled"):
        plan = plan_of(tmp_path, SITE + settings)
        try:
            output = said(self.run("dcgmi", "diag"))
        except self.refusal as refusal:
            output = said(str(refusal), refusal.status)
        evidence = healthy(plan) | {"gpu-diag/gpu01": output | {"level": 1}}
        four = query({"mig_mode/current_mig": mig_mode})["text"].split("</gpu>")[:4]
        evidence["gpus/gpu01"]["query"] = said("</gpu>".join([*four, "</nvidia_smi_log>"]))
        return CHECKS["gpu-diag"].run(plan, evidence, "gpu01")

    def test_dcgm_4_passes_a_sound_node_and_names_a_failing_gpu(self, tmp_path):
        assert self.diagnosed(tmp_path / "a").status == "pass"
        driver.save([gpu | {"remap_pending": index == 0} for index, gpu in enumerate(driver.gpus())])
        result = self.diagnosed(tmp_path / "b")
        assert (result.status, result.code) == ("fail", "gpu.diag")
        assert result.message.startswith("GPU 0 (0000:1b:00.0) fails DCGM's test software")

    @pytest.mark.parametrize("instances", [["3g.40gb", "3g.40gb"], ["7g.80gb"]])
    def test_dcgm_refuses_a_node_with_mig_which_is_an_error_only_if_mig_is_not_described(self, tmp_path, instances):
        gpus.lay_out({1: instances})
        described = f"gpu: {{mig: [{{nodes: gpu01, gpus: 1, instances: {instances}}}]}}\n"
        assert self.diagnosed(tmp_path / "a", described, "Enabled").status == "not_applicable"
        stray = self.diagnosed(tmp_path / "b", "", "Enabled")
        assert (stray.status, stray.code) == ("error", "gpu.mig")
        assert self.diagnosed(tmp_path / "c", described, "Disabled").status == "error"

    def test_mig_does_not_excuse_a_dcgm_that_is_stopped(self, tmp_path, monkeypatch):
        monkeypatch.setattr(driver, "is_active", lambda unit: False)
        described = "gpu: {mig: [{nodes: gpu01, instances: 7g.80gb}]}\n"
        assert self.diagnosed(tmp_path, described, "Enabled").status == "error"

    def test_its_gpus_give_every_reading_and_are_busy_beside_a_benchmarks_pod(self, tmp_path):
        def sampled():
            lines = self.run("nvidia-smi", sampler.QUERY, "--format=csv,noheader,nounits").splitlines()
            return [
                (g["busy_samples"], len(g["slowdowns"]))
                for g in gpu_samples.read(Counter(lines)).figures["gpus"].values()
            ]

        reading = READERS["nvidia-smi"](self.run("nvidia-smi", "-q", "-x"))
        assert (reading.errors, [gpu["unread"] for gpu in reading.figures["gpus"]]) == ([], [[]] * 4)
        driver.save([gpu | {"hot_under_load": index == 0} for index, gpu in enumerate(driver.gpus())])
        assert sampled() == [(0, 0)] * 4
        write(tmp_path, "proc/7/cmdline", b"python\0-IS\0/tmp/rsh\0")
        assert sampled() == [(1, 2), *[(1, 0)] * 3]

    def test_the_links_of_a_gpu_with_mig_are_read_as_off(self):
        gpus.lay_out({3: ["7g.80gb"]})
        reading = READERS["nvlink"](self.run("nvidia-smi", "nvlink", "-s"))
        assert (reading.errors, reading.figures["gpus"][3]["links_active"]) == ([], 0)

    @pytest.mark.captures
    def test_it_prints_nothing_that_the_real_tools_do_not(self):
        def paths(element, path=""):
            return {path}.union(*(paths(child, f"{path}/{child.tag}") for child in element))

        real = ElementTree.parse(CAPTURES / "nvidia-smi-xml/r570-8xh100.xml").getroot()
        assert paths(ElementTree.fromstring(self.run("nvidia-smi", "-q", "-x"))) <= paths(real)
        for tool, option in (("nvlink", "-s"), ("topo", "-m")):
            reading = READERS[tool](self.run("nvidia-smi", tool, option))
            assert (reading.errors, reading.figures["gpu_count"]) == ([], 4)
