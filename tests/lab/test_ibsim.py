"""The real OpenSM and ibnetdiscover on simulated fabrics of their own."""

import pytest
from fabrics import dump, wiring_of
from lab_tools import run
from sites import ROOT

from rackwright.fabric import opensm
from rackwright.fabric.audit import Audit
from rackwright.lab.ibsim import simulate
from rackwright.lab.link_rates import hold_rates
from rackwright.lab.netfile import Net, node_id
from rackwright.readers.ibnetdiscover import parse
from rackwright.site.cables import End
from rackwright.site.rates import LinkRate


@pytest.mark.parametrize("site", ["deep-thought", "h100-pod"])
def test_opensm_routes_the_example_sites_with_ftree(site):
    wiring = wiring_of(ROOT / "inventory" / site)
    with simulate(Net.of(wiring, 1).text()) as simulator:
        for fabric in wiring.fabrics:
            at = node_id(next(cable.a for cable in wiring.cables if cable.fabric == fabric))
            guids = opensm.discover(parse(simulator.run(at, "ibnetdiscover")), wiring, fabric, {})
            (simulator.folder / "roots").write_text(opensm.roots_file(guids))
            simulator.run(at, "opensm", "--once", "-R", "ftree", "-a", "roots", f"--log_file={fabric}.log")
            assert "ftree tables configured on all switches" in (simulator.folder / f"{fabric}.log").read_text()

            found = parse(simulator.run(at, "ibnetdiscover"))
            audit = Audit(wiring, found)
            assert (audit.seen, audit.cabling, audit.rates) == ({fabric}, [], [])
            assert len(found.links) == 2 * sum(cable.fabric == fabric for cable in wiring.cables)
            lids = sorted(found.lid(port) for port in found.port_guids)
            assert "To ca" in simulator.run(at, "ibtracert", lids[0], lids[-1])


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
