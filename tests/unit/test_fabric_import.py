import re

import pytest
from fabrics import WIRED, dump, wiring_of
from sites import ROOT, cli_json, plan_of

from rackwright.lab.netfile import Net
from rackwright.site import load_site
from rackwright.site.cables import End
from rackwright.site.rates import LinkRate

CAPTURES = ROOT.parent / "shared/captures/ibnetdiscover"
DUAL_PORT = """\
Switch 8 "S-0000000000000a00" # "MF0;core:IS5022/U1" enhanced port 0 lid 1 lmc 0
[1] "H-0000000000000b00"[1](b01) # "files HCA-1" lid 2 4xSDR
[2] "H-0000000000000b00"[2](b02) # "files HCA-1" lid 3 4xDDR
[3] "H-0000000000000c00"[2](c02) # "node7 mlx4_0" lid 4 4xFDR10

Ca 2 "H-0000000000000b00" # "files HCA-1"
[1](b01) "S-0000000000000a00"[1] # lid 2 lmc 0 "MF0;core:IS5022/U1" lid 1 4xSDR
[2](b02) "S-0000000000000a00"[2] # lid 3 lmc 0 "MF0;core:IS5022/U1" lid 1 4xDDR

Ca 2 "H-0000000000000c00" # "node7 mlx4_0"
[2](c02) "S-0000000000000a00"[3] # lid 4 lmc 0 "MF0;core:IS5022/U1" lid 1 4xFDR10
"""
PORTS_FORMAT = """\
SW     1  1 0x0000000000000a00 4x EDR - CA     2  1 0x0000000000000b01 ( 'MF0;core:MSB7800/U1' - 'node1 mlx5_0' )
SW     1  2 0x0000000000000a00 4x ???                                    'MF0;core:MSB7800/U1'
CA     2  1 0x0000000000000b01 4x EDR - SW     1  1 0x0000000000000a00 ( 'node1 mlx5_0' - 'MF0;core:MSB7800/U1' )
"""


@pytest.fixture
def net(tmp_path):
    return Net.of(plan_of(tmp_path / "source", WIRED).wiring, 1)


@pytest.fixture
def audit(tmp_path, capsys):
    def run(text):
        (tmp_path / "later").write_text(text)
        return cli_json(capsys, "fabric", "audit", tmp_path / "found", "--from", tmp_path / "later")[1]

    return run


@pytest.fixture
def adopt(tmp_path, capsys, audit):
    """Import a dump, and see that the site passes `check`, touches nothing and audits clean."""

    def run(text):
        (tmp_path / "dump").write_text(text)
        status, answer = cli_json(capsys, "fabric", "import", tmp_path / "dump", tmp_path / "found")
        assert (status, cli_json(capsys, "check", tmp_path / "found")[0]) == (0, 0), answer
        modes = dict(load_site(tmp_path / "found").cluster.layers)
        assert (modes.pop("monitoring"), modes.pop("repair"), set(modes.values())) == ("off", "off", {"external"})
        assert (audit(text)["ok"], audit(text)["verdict"]) == (True, "partial")
        return answer

    return run


def test_an_imported_fabric_shows_a_later_swap_even_between_nameless_adapters(adopt, audit, net):
    names = dict.fromkeys(net.adapters, "MT4123 ConnectX6 Mellanox Technologies")
    assert "11 adapters have no name" in str(adopt(dump(net, names=names))["to_do"])
    net.swap(End("leaf01", 2), End("leaf01", 3))
    assert [finding["code"] for finding in audit(dump(net, names=names))["findings"]] == ["fabric.swapped"]


def test_hosts_become_groups_and_an_odd_link_is_pointed_out(tmp_path, adopt, net):
    net.plug(End("gpu03", "mlx5_1"), End("leaf02", 3), LinkRate(1, "hdr"))
    answer = adopt(dump(net))
    assert (answer["nodes"], answer["switches"], answer["cables"]) == (7, 5, 35)
    assert [item for item in answer["to_do"] if re.match("gpu03 mlx5_1 .* runs at 1xHDR", item)]
    assert len(wiring_of(tmp_path / "found").roots("compute")) == 2


def test_old_speeds_and_dual_port_adapters_are_taken_as_found(tmp_path, adopt):
    assert "in no group: files" in str(adopt(DUAL_PORT)["to_do"])
    assert [f"{cable.a} {cable.rate}" for cable in wiring_of(tmp_path / "found").cables] == [
        "files HCA-1 4xSDR",
        "files HCA-1/2 4xDDR",
        "node7 mlx4_0/2 4xFDR10",
    ]


def test_the_ports_format_is_imported_too(adopt):
    assert adopt(PORTS_FORMAT)["cables"] == 1


def test_two_hosts_back_to_back_are_a_fabric(adopt):
    pair = Net({}, {End(name, "mlx5_0"): f"{name} mlx5_0" for name in ("a1", "a2")}, 1)
    pair.plug(*pair.adapters, LinkRate(4, "edr"))
    assert adopt(dump(pair))["switches"] == 0


def test_a_description_stays_text(tmp_path, adopt, net):
    adopt(dump(net, names={End("gpu01", "mlx5_0"): "=cmd|' /C calc'!A0", "leaf01": "{{ 7 * 7 }}\x1b[2J"}))
    assert not re.search(r"cmd|\{\{|\x1b", "".join(path.read_text() for path in (tmp_path / "found").glob("c*")))


def test_a_site_is_not_written_over(tmp_path, capsys, adopt, net):
    adopt(dump(net))
    (tmp_path / "found/cables.csv").write_text("edited")
    assert cli_json(capsys, "fabric", "import", tmp_path / "dump", tmp_path / "found")[0] == 2
    assert (tmp_path / "found/cables.csv").read_text() == "edited"


@pytest.mark.captures
@pytest.mark.parametrize(
    ("file", "says"), [("isolated-hca-no-links.txt", "sees only itself"), ("ports-format-edr.txt", "cut short")]
)
def test_a_real_dump_that_shows_no_whole_fabric_is_refused_with_its_cause(tmp_path, capsys, file, says):
    status, answer = cli_json(capsys, "fabric", "import", CAPTURES / file, tmp_path / "found")
    assert (status, says in str(answer), (tmp_path / "found").exists()) == (2, True, False)


@pytest.mark.captures
def test_the_real_edr_dump_imports_with_its_oddities_listed(adopt):
    to_do = str(adopt((CAPTURES / "edr-mixed-smp-timeout-loopback-cables.txt").read_text())["to_do"])
    assert (to_do.count("cabled to its own"), "Connection timed out" in to_do) == (3, True)


@pytest.mark.captures
@pytest.mark.parametrize("kind", ["H", "S"])
def test_the_real_ndr_dump_imports_and_a_swap_is_its_one_finding(adopt, audit, kind):
    text = (CAPTURES / "ndr-dgx-40-switches.txt").read_text()
    assert adopt(text)["switches"] == 40
    # Two neighbouring plugs of one switch change places: in its own record, and in those at the far ends.
    record = next(part for part in text.split("\n\n") if "\nSwitch" in part and part.count(f'\t"{kind}-') > 8)
    switch = re.search(r'Switch\s+\d+ ("S-\w+")', record)[1]
    first, second = re.findall(rf'^\[(\d+)\]\s+"{kind}-', record, re.MULTILINE)[:2]
    other = {first: second, second: first}
    text = text.replace(record, re.sub(rf"(?m)^\[({first}|{second})\]", lambda m: f"[{other[m[1]]}]", record))
    text = re.sub(rf"{switch}\[({first}|{second})\]", lambda m: f"{switch}[{other[m[1]]}]", text)
    (finding,) = audit(text)["findings"]
    assert (finding["code"], finding["message"].count("move it to")) == ("fabric.swapped", 2)
