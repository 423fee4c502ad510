"""playbooks/add.yml, replace.yml and retire.yml."""

import json
import re
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from lab_tools import converge, delete_in_foreman, kubectl, lab, on, until, validate
from monitoring_tools import cordoned
from sites import lab_copy, with_spare
from user_tools import Person

from rackwright.lab import home, nodes
from rackwright.state import hostkeys

pytestmark = pytest.mark.full


def identity(name):
    key = hostkeys.recorded(home.plan().cluster.state_url, str(home.host(name).addresses["management"]))
    return {key, *on(name, "cat /sys/class/net/eth0/address /sys/class/infiniband/*/node_guid").split()}


def members():
    return kubectl("get", "nodes", "-ojsonpath={.items[*].metadata.name}").stdout.split()


def boot(name):
    return on(name, "cat /proc/sys/kernel/random/boot_id")


def write_sheet(site):
    """As the operator does, from the labels on the servers."""
    rows = [f"{h.name},{h.mac},{h.bmc_mac},{h.rack}" for h in map(home.host, home.plan().hosts) if h.mac]
    (site / "nodes.csv").write_text("\n".join(["name,mac,bmc_mac,rack", *rows]))


@pytest.fixture
def swapped_back():
    """The replaced nodes keep their systems, and get their first MACs and GUIDs."""
    yield
    names = sorted(set(home.chassis()) - {"spare01"})
    for name in names:
        lab("power", name, "off")
    home.CHASSIS.unlink(missing_ok=True)
    lab("mend")
    converge("--tags=subnet_manager")
    converge("-e", json.dumps({"partitions_nodes": names}), playbook="playbooks/steps/partitions.yml")
    delete_in_foreman(f"{name}.lab.test" for name in ("spare01", *names))
    converge(playbook="playbooks/foreman.yml")


def test_a_dead_gpu_node_and_a_dead_control_plane_are_replaced_by_the_spare(tmp_path, swapped_back):
    site = lab_copy(tmp_path / "site", lambda site: None)
    converge(site=with_spare(tmp_path / "earlier"), playbook="playbooks/foreman.yml")  # It knows every server.
    manager = on("mgmt01", "systemctl show --value -p InvocationID rackwright-opensm@compute")
    for name in ("gpu03", "mgmt03"):
        before, started = identity(name), time.monotonic()
        lab("swap", name)
        write_sheet(site)
        if name == "gpu03":
            refused = converge("--limit=gpu03", site=site, playbook="playbooks/foreman.yml", check=False)
            assert refused.says("delete spare01.lab.test in Foreman"), refused.output[-4000:]
            delete_in_foreman(["spare01.lab.test"])
        assert converge(f"-eadd_nodes={name}", site=site, playbook="playbooks/add.yml", check=False).says("not new")
        converge(f"-ereplace_nodes={name}", site=site, playbook="playbooks/replace.yml")
        print(f"{name} was replaced in {time.monotonic() - started:.0f} s")
        assert identity(name).isdisjoint(before)
    status, _, findings = validate(tmp_path / "report", site=site)
    assert (status, findings, cordoned()) == (0, set(), [])
    assert on("mgmt01", "systemctl show --value -p InvocationID rackwright-opensm@compute") == manager
    assert converge(site=site, playbook="playbooks/upgrade.yml").changed == {}

    before = boot("gpu03")
    again = ("-ereplace_nodes=gpu03", "-ereplace_level=quick", "--limit=gpu03")
    converge(*again, site=site, playbook="playbooks/replace.yml")
    assert boot("gpu03") == before


@pytest.fixture
def delivered():
    lab("power", "spare01", "factory")
    yield
    lab("power", "spare01", "off")
    nodes.erase(home.host("spare01"))
    kubectl("delete", "node", "spare01", "--ignore-not-found")
    converge()


def test_a_node_is_added_and_is_retired_when_its_job_has_ended(tmp_path, delivered, drain_has_waited):
    site = with_spare(tmp_path / "more")
    added = converge("-eadd_nodes=spare01", "-eadd_level=quick", site=site, playbook="playbooks/add.yml")
    assert added.says("spare01 will be cordoned until a validation of it passes")
    assert ("spare01" in members(), cordoned()) == (True, [])

    def retire(site, **more):
        return converge("-eretire_nodes=spare01", site=site, playbook="playbooks/retire.yml", **more)

    assert retire(site, check=False).says("spare01 is active. First set")
    site = lab_copy(tmp_path / "fewer", lambda site: site["groups"]["spare"].update(state="retired"))
    vision = Person("vision-dev", tmp_path)
    with vision.job_on("spare01"), ThreadPoolExecutor(1) as pool:
        assert converge("--tags=base,storage,kubernetes", "--limit=role_management", site=site).says(
            "Run playbooks/retire.yml"
        )
        assert (on("spare01", "mountpoint /shared"), cordoned()) == ("/shared is a mountpoint", ["spare01"])
        on("spare01", "ln -sf /usr/bin/false $(command -v nvidia-smi)")
        running = pool.submit(retire, site)
        try:
            until(lambda: drain_has_waited() or running.done(), 300)
            assert (vision.job_phase(), running.done()) == ("Running", False)
        finally:
            vision.end_job()
        running.result()
    assert "spare01" not in members()
    assert not re.search("spare01", on("mgmt01", "/usr/lpp/mmfs/bin/mmlscluster -Y"))
    assert on("spare01", "systemctl is-enabled kubelet", check=False) == "disabled"
    assert on("spare01", "mountpoint /shared", check=False) == "/shared is not a mountpoint"
    lab("power", "spare01", "off")
    assert validate(tmp_path / "report", "--level=quick", site=site)[::2] == (0, set())
