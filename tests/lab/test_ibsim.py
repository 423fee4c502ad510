"""The real OpenSM and ibnetdiscover on simulated fabrics of their own."""

import re
import subprocess

import pytest
from fabrics import WIRED, dump, opensm_list, wiring_of
from jinja2 import Template
from lab_tools import run, until
from sites import ROOT, plan_of

from rackwright.fabric import opensm
from rackwright.fabric.audit import Audit
from rackwright.lab.ibsim import simulate
from rackwright.lab.link_rates import hold_rates
from rackwright.lab.netfile import Net, node_id
from rackwright.node.readers.ibnetdiscover import parse
from rackwright.site.cables import End
from rackwright.site.rates import LinkRate

PATH_GBITS_S = {7: 40, 17: 200, 21: 400}  # By the code in a path record.


def configure(simulator, guids, without="#"):
    """Write the role's own files, and return the path of the log."""
    template = Template((ROOT / "roles/subnet_manager/templates/opensm.conf.j2").read_text(), trim_blocks=True)
    text = template.render(
        item={"name": "x", "guid": 0, "priority": 15, "routing_engine": "ftree"},
        subnet_manager_options={},
        subnet_manager_m_key="0123456789abcdef",
    )
    lines = [re.sub(r"/\S+/", "", line) for line in text.splitlines() if not line.startswith(without)]
    files = {
        "opensm.conf": "\n".join(lines) + "\n",
        **{name: opensm_list(name, guids) for name in ("roots.conf", "compute-nodes.conf", "partitions.conf")},
        "x.log": "",
    }
    for name, content in files.items():
        (simulator.folder / name).write_text(content)
    return simulator.folder / "x.log"


def route(simulator, at, guids, **options):
    log = configure(simulator, guids, **options)
    simulator.run(at, "opensm", "--once", "--config", "opensm.conf")
    return log.read_text()


@pytest.mark.parametrize("site", ["deep-thought", "h100-pod"])
def test_opensm_routes_the_example_sites_with_ftree(site):
    wiring = wiring_of(ROOT / "inventory" / site)
    with simulate(Net.of(wiring, 1).text()) as simulator:
        for fabric in wiring.fabrics:
            at = node_id(next(cable.a for cable in wiring.cables if cable.fabric == fabric))
            guids = opensm.discover(parse(simulator.run(at, "ibnetdiscover")), wiring, fabric, {})
            unlisted = route(simulator, at, guids, without="cn_guid_file")
            assert "ERR AB26" in unlisted
            assert "updn tables configured on all switches" in unlisted
            assert "ftree tables configured on all switches" in route(simulator, at, guids)

            found = parse(simulator.run(at, "ibnetdiscover"))
            audit = Audit(wiring, found)
            assert (audit.seen, audit.cabling, audit.rates) == ({fabric}, [], [])
            assert len(found.links) == 2 * sum(cable.fabric == fabric for cable in wiring.cables)
            lids = sorted(found.lid(port) for port in found.port_guids if port in found.links)
            assert "To ca" in simulator.run(at, "ibtracert", lids[0], lids[-1])


def test_ftree_reaches_a_host_that_is_not_listed_yet_and_gives_up_with_a_leaf_for_a_root():
    wiring = wiring_of(ROOT / "inventory/lab")
    net, at = Net.of(wiring, 1), "mgmt01-mlx5_0"
    with simulate(net.text()) as simulator:
        guids = opensm.discover(parse(simulator.run(at, "ibnetdiscover")), wiring, "compute", {})
        known = {name: guid for name, guid in guids.items() if not name.startswith("gpu04")}
        assert "ftree tables configured on all switches" in route(simulator, at, known)
        found = parse(simulator.run(at, "ibnetdiscover"))
        lids = [found.lid((net.guid(end), 1)) for end in (End("gpu01", "mlx5_3"), End("gpu04", "mlx5_0"))]
        assert "To ca" in simulator.run(at, "ibtracert", *lids)
        wrong = guids | {"spine01": f"{net.guid(End('leaf01', 0)):#018x}"}
        assert "ftree tables configured" not in route(simulator, at, wrong)


@pytest.mark.parametrize(("speed", "gbits_s", "is_refused"), [("hdr", 200, False), ("ndr", 40, True)])
def test_the_distributions_opensm_is_refused_where_it_rates_paths_wrongly(tmp_path, speed, gbits_s, is_refused):
    wiring = plan_of(tmp_path, WIRED.replace("hdr", speed)).wiring
    net, at = Net.of(wiring, 1), "mgmt1-mlx5_0"
    with simulate(net.text()) as simulator:
        log = configure(simulator, opensm.discover(parse(simulator.run(at, "ibnetdiscover")), wiring, "compute", {}))
        command = simulator.command(at, "opensm", "--config", "opensm.conf")
        with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL) as manager:
            try:
                until(lambda: "SUBNET UP" in log.read_text(), 60, 0.2)
                found = parse(simulator.run(at, "ibnetdiscover"))
                ends = ":".join(str(found.lid((net.guid(End(host, "mlx5_0")), 1))) for host in ("gpu01", "gpu02"))
                record = simulator.run(at, "saquery", "-p", "--src-to-dst", ends)
            finally:
                manager.kill()
        version = re.search(r"OpenSM (\S+)", log.read_text())[1]
    assert {link.speed for link in found.links.values()} == {speed}
    assert PATH_GBITS_S[int(re.search(r"rate\.+(0x\w+)", record)[1], 16) & 0x3F] == gbits_s
    assert bool(opensm.unfit_release(version, found, "ftree")) == is_refused


def test_the_unit_tests_dump_is_read_as_the_real_one():
    wiring = wiring_of(ROOT / "inventory/deep-thought")
    net, observer = Net.of(wiring, 1), wiring.cables[0].a
    with simulate(net.text()) as simulator:
        real, ours = parse(simulator.run(node_id(observer), "ibnetdiscover")), parse(dump(net, observer))
    assert ours.port_guids == real.port_guids
    assert ours.links == real.links
    for guid, device in real.devices.items():
        assert (ours.devices[guid].description, ours.devices[guid].ports) == (device.description, device.ports)


@pytest.mark.parametrize(
    ("rate", "codes", "written_back"),
    [
        (LinkRate(1, "hdr"), ["fabric.width"], ("width", 3)),
        (LinkRate(4, "edr"), ["fabric.speed"], ("espeed", 7)),
        (LinkRate(4, "hdr"), [], ("width", 1)),
    ],
)
def test_a_trunk_gets_its_rate_again_after_a_sweep_wrote_the_old_one_back(rate, codes, written_back):
    wiring = wiring_of(ROOT / "inventory/lab")
    net, near = Net.of(wiring, 1), End("leaf01", 11)
    far = net.links[near][0]
    with simulate(net.text()) as simulator:

        def found():
            return [finding.code for finding in Audit(wiring, parse(simulator.run("leaf01", "ibnetdiscover"))).rates]

        net.plug(near, far, rate)
        assert hold_rates(simulator, net) == ([near, far] if codes else [])
        assert found() == codes
        simulator.run(far.device, "ibportstate", "--Direct", 0, far.port, *written_back)
        assert found() != codes
        hold_rates(simulator, net)
        assert (found(), hold_rates(simulator, net)) == (codes, [])


@pytest.mark.parametrize("trials", [24, pytest.param(200, marks=pytest.mark.full)])
def test_seeded_faults_are_named_and_nothing_else(trials):
    assert f"{trials} of {trials} trials" in run("python", "benchmarks/fabric_trials.py", trials).stdout
