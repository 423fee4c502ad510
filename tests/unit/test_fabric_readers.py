import pytest
from sites import CAPTURES, cli_json

from rackwright.node.readers import READERS

IBSTAT = """\
CA 'mlx5_0'
\tNumber of ports: 2
\tFirmware version: 20.1.2
\tPort 1:
\t\tState: Active
\t\tRate: 200
\t\tLink layer: InfiniBand
\tPort 2:
\t\tState: Down
\t\tRate: 2.5
\t\tLink layer: Ethernet
"""
PERFQUERY = """\
# Port counters: Lid 7 port 3 (CapMask: 0x1300)
CounterSelect:....0x0000
SymbolErrorCounter:....65535
LinkDownedCounter:....2
PortRcvPkts:....65535
"""


def test_ibstat_tells_the_link_layers_apart():
    reading = READERS["ibstat"](IBSTAT)
    assert reading.errors == []
    assert [port["rate_gbits_s"] for port in reading.figures["ports"]] == [200, 2.5]
    assert (reading.figures["infiniband_ports_active"], reading.figures["ethernet_ports_active"]) == (1, 0)


def test_perfquery_gives_numbers_and_marks_a_counter_at_its_ceiling():
    (port,) = READERS["perfquery"](PERFQUERY).figures["ports"]
    assert port["counters"] == {"SymbolErrorCounter": 65535, "LinkDownedCounter": 2, "PortRcvPkts": 65535}
    assert (port["lid"], port["port"], port["saturated"]) == (7, 3, ["SymbolErrorCounter"])


@pytest.mark.parametrize(
    ("tool", "text", "says"),
    [
        ("ibstat", IBSTAT[:-30], "cut short in mlx5_0"),
        ("ibstat", IBSTAT + "ibpanic: [7] main: stat failed\n", "line 12: ibpanic"),
        ("ibstat", PERFQUERY, "no adapter"),
        ("perfquery", PERFQUERY[:-25], "cut short"),
        ("perfquery", "perfquery: iberror: failed: classportinfo query\n", "line 1"),
        ("perfquery", "", "no counters"),
    ],
)
def test_an_error_or_a_cut_is_reported(tool, text, says):
    assert says in READERS[tool](text).errors[0]


@pytest.mark.captures
@pytest.mark.parametrize(
    ("file", "status", "infiniband", "ethernet"),
    [
        ("a100-all-active.txt", 0, 8, 1),
        ("a100-ibpanic-exit-255.txt", 1, 8, 0),
        ("h100-ib-up-ethernet-ports-down.txt", 0, 8, 1),
        ("h100-roce-down-and-polling.txt", 0, 0, 10),
    ],
)
def test_real_ibstat_output(capsys, file, status, infiniband, ethernet):
    found, answer = cli_json(capsys, "read", "ibstat", CAPTURES / "ibstat" / file)
    assert (found, answer["infiniband_ports_active"], answer["ethernet_ports_active"]) == (status, infiniband, ethernet)


@pytest.mark.captures
@pytest.mark.parametrize(
    ("file", "counter", "values"),
    [
        ("extended-hca.txt", "PortXmitData", [9049592493976]),
        ("extended-switch-two-ports.txt", "PortXmitData", [36298026860928, 26006570014026]),
        ("rcv-error-details.txt", "PortLoopingErrors", [0]),
    ],
)
def test_real_perfquery_output(capsys, file, counter, values):
    status, answer = cli_json(capsys, "read", "perfquery", CAPTURES / "perfquery" / file)
    assert (status, [port["counters"][counter] for port in answer["ports"]]) == (0, values)
