import pytest
from sites import SMALL, edited, plan_of, problems_of

from rackwright.plan.inventory import make_inventory


def site(versions, more="", profile="dgx-h100"):
    return (
        edited("dgx-h100", profile) + f"layers: {{gpu: managed, ethernet: external}}\nversions: {{{versions}}}\n{more}"
    )


@pytest.mark.parametrize(
    ("text", "says"),
    [
        (site("os: debian-13"), "needs the driver's version"),
        (site("nvidia_driver: 580"), "needs the driver's version"),
        (site("nvidia_driver: 470.256.02"), "too old for the H100"),
        (site("nvidia_driver: 590.44.01", profile="dgx-2"), "no longer drives"),
        (site("nvidia_driver: 580.95.05", "gpu: {modules: open}", "dgx-1"), "open modules do not drive"),
        (site("nvidia_driver: 580.95.05", "gpu: {modules: proprietary}", "dgx-b200"), "proprietary modules do not"),
        (site("nvidia_driver: 550.90.07", "gpu: {gpudirect: dmabuf}"), "DMA-BUF needs the open modules"),
        (site("nvidia_driver: 570.86.15, kernel: 6.17.0-5-generic"), "does not build on Linux 6.15"),
        (site("nvidia_driver: 580.95.05, os: ubuntu-24.04, ofed: 23.10"), "ofed 23.10 does not build"),
        (site("nvidia_driver: 580.95.05, os: ubuntu-24.04, scale: 5.1.9"), "scale 5.1.9 does not build"),
        (site("nvidia_driver: 580.95.05, os: debian-12", "gpu: {gpudirect: peermem}"), "needs an OFED"),
        (site("nvidia_driver: 580.95.05, os: debian-12", "gpu: {packages: distribution}"), "no fabric manager"),
        (SMALL + "gpu: {mig: [{nodes: gpu01, instances: [4g.40gb, 4g.40gb]}]}", "take 8 slices"),
        (SMALL + "gpu: {mig: [{nodes: mgmt1, instances: 7g.80gb}]}", "no GPU with MIG"),
        (SMALL + "gpu: {mig: [{nodes: gpu01, gpus: 8, instances: 7g.80gb}]}", "has no GPU 8"),
    ],
)
def test_what_cannot_work_is_refused(tmp_path, text, says):
    assert [says in problem.message for problem in problems_of(tmp_path, text)] == [True]


@pytest.mark.parametrize(
    ("profile", "chosen"),
    [
        ("dgx-1", ("proprietary", True, False)),
        ("dgx-2", ("proprietary", True, True)),
        ("dgx-h100", ("open", False, True)),
    ],
)
def test_the_stack_follows_from_the_generation(tmp_path, profile, chosen):
    plan = plan_of(tmp_path, site("nvidia_driver: 580.95.05", profile=profile))
    variables = make_inventory(plan).group_variables["gpu"]
    assert tuple(variables[f"gpu_{name}"] for name in ("modules", "peermem", "nvswitch")) == chosen


def test_peermem_on_ubuntu_24_04_is_left_to_preflight_since_the_nodes_may_have_an_ofed(tmp_path):
    versions = "nvidia_driver: 580.95.05, os: ubuntu-24.04, kernel: 6.8.0-45-generic"
    plan = plan_of(tmp_path, site(versions, profile="dgx-1"))
    assert any(
        limit["unless_peer_memory"] for limit in make_inventory(plan).group_variables["gpu"]["preflight_gpu_limits"]
    )


def test_a_later_mig_entry_replaces_an_earlier_one(tmp_path):
    mig = "gpu: {mig: [{nodes: 'gpu[01-02]', instances: 7g.80gb}, {nodes: gpu02, gpus: 1, instances: 1g.10gb}]}"
    hosts = make_inventory(plan_of(tmp_path, site("nvidia_driver: 580.95.05", mig))).host_variables
    assert [entry["instances"] for entry in hosts["gpu02"]["gpu_mig"][:3]] == [["7g.80gb"], ["1g.10gb"], ["7g.80gb"]]
    assert "gpu_mig" not in hosts["gpu03"]


@pytest.mark.parametrize(("model", "is_installed"), [("B200", True), ("GB200", False), ("GB300 NVL72", False)])
def test_a_tray_of_a_rack_gets_no_fabric_manager(tmp_path, model, is_installed):
    gpus = f"{{count: 4, model: {model}, architecture: blackwell, nvswitch: true}}"
    profile = f"profiles:\n  own: {{interfaces: {{management: eno1}}, gpus: {gpus}}}"
    plan = plan_of(tmp_path, site("nvidia_driver: 580.95.05", profile="own").replace("profiles:", profile))
    assert make_inventory(plan).group_variables["gpu"]["gpu_nvswitch"] is is_installed


def with_canary(driver, text=None):
    group = "canary: {role: gpu, nodes: try1, profile: dgx-h100, offset: 50, capacity: 1, racks: r1, versions: %s}"
    return edited("groups:\n", f"groups:\n  {group % driver}\n", text=text or site("nvidia_driver: 550.90.07"))


def test_a_group_has_its_own_driver_and_the_stack_that_follows_from_it(tmp_path):
    variables = make_inventory(plan_of(tmp_path, with_canary("{nvidia_driver: 580.95.05}"))).group_variables
    chosen = [(variables[name]["gpu_driver_version"], variables[name]["gpu_modules"]) for name in ("gpu", "canary")]
    assert chosen == [("550.90.07", "proprietary"), ("580.95.05", "open")]


@pytest.mark.parametrize(
    ("own", "says"),
    [("{nvidia_driver: 470.256.02}", "too old"), ("{nvidia_driver: 580}", "in full"), ("{ofed: 3.1}", "unknown key")],
)
def test_a_groups_version_is_refused_on_its_own_line(tmp_path, own, says):
    (problem,) = problems_of(tmp_path, with_canary(own))
    assert (says in str(problem), problem.line) == (True, 13)


def test_a_groups_kernel_is_refused_on_its_own_line(tmp_path):
    text = with_canary("{kernel: 5.4.0-100-generic}", site("nvidia_driver: 580.95.05, os: ubuntu-22.04"))
    assert [problem.line for problem in problems_of(tmp_path, text)] == [13]


def test_a_mistake_in_the_sites_driver_is_told_once(tmp_path):
    assert len(problems_of(tmp_path, with_canary("{}", site("os: debian-13")))) == 1
