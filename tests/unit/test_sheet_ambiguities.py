"""Sheets that could be read in two ways are refused, and the message says what to change."""

import pytest
from fabrics import UNWIRED
from sites import SMALL, problems_of, write_site
from workbooks import workbook

from rackwright.site import load_site
from rackwright.site.site_tables import read_cables, read_nodes

MAC, OTHER = "0c:42:a1:00:00:01", "0c:42:a1:00:00:02"


def save(folder, **sheets):
    workbook(**sheets).save(write_site(folder) / "nodes.xlsx")
    return folder


def gpu01(folder):
    return next(node for node in load_site(folder).nodes if node.name == "gpu01")


@pytest.mark.parametrize("title", ["BMC", "BMCs", "ipmi", "iDRAC9", "Rack 1 iLO", "OOB"])
@pytest.mark.parametrize("others", [{}, {"Hosts": "name,serial\ngpu01,S1"}])
def test_a_plain_mac_in_a_worksheet_of_bmcs_is_refused(tmp_path, title, others):
    (problem,) = problems_of(save(tmp_path, **others, **{title: f"Hostname,MAC Address\ngpu01,{MAC}"}))
    assert "is named for BMCs" in str(problem)


@pytest.mark.parametrize(
    ("title", "rows"),
    [
        ("Pilot", f"name,MAC\ngpu01,{MAC}"),
        ("BMC", f"name,PXE MAC\ngpu01,{MAC}"),
        ("BMC", f"name,MAC,BMC MAC\ngpu01,{MAC},{OTHER}"),
    ],
)
def test_a_mac_that_is_clearly_the_hosts_is_read(tmp_path, title, rows):
    assert gpu01(save(tmp_path, **{title: rows})).mac == MAC


@pytest.mark.parametrize("name", ["gpu01.bmc.small.test", "GPU01.IPMI", "gpu01.r1.idrac.example.com"])
def test_a_plain_mac_beside_a_bmcs_name_is_refused(tmp_path, name):
    (problem,) = problems_of(tmp_path, SMALL, f"name,mac\ngpu02,{OTHER}\n{name},{MAC}\n")
    assert "nodes.csv:3: this row has a BMC's name" in str(problem)
    assert gpu01(write_site(tmp_path, SMALL, f"name,BMC MAC\n{name},{MAC}\n")).bmc_mac == MAC


@pytest.mark.parametrize(
    "sheet",
    [
        'name,serial,note\ngpu01,S1,"19 inch\ngpu02,S2,rails 19"\n',
        'name,serial,note\rgpu01,S1,"\rgpu02,S2\rgpu03,S3,"\r',
        'note;name;serial\n"top;gpu01;S1\nlow";gpu02;S2\n',
        f'name,mac,note\nmgmt1,{MAC},"a\ngpu02,{OTHER}\nends"\n',
    ],
)
def test_quote_marks_that_swallow_rows_are_refused(tmp_path, sheet):
    (problem,) = problems_of(tmp_path, SMALL, sheet)
    assert "nodes.csv:2: a quote mark joins lines 2 to" in str(problem)


def test_a_note_and_a_heading_may_have_line_breaks(tmp_path):
    sheet = f'name,"MAC\nAddress",note\ngpu01,{MAC},"PSU swapped,\nthen tested, twice"\n'
    assert gpu01(write_site(tmp_path, SMALL, sheet)).mac == MAC


def test_a_worksheet_that_lacks_only_its_name_column_says_so(tmp_path):
    (warning,) = read_nodes(
        save(tmp_path, r1=f"name,MAC\ngpu01,{MAC}", r2=f"System,MAC\ngpu02,{OTHER}"), {"gpu01", "gpu02"}
    ).warnings
    assert "its header has no column name (unknown headings: 'System')" in str(warning)


@pytest.mark.parametrize("port", ["1/1", "cage 3/2", "1/3/2"])
def test_a_cage_in_place_of_a_port_is_explained(tmp_path, port):
    (write_site(tmp_path, UNWIRED) / "cables.csv").write_text(
        f"from,from_port,to,to_port,speed\ngpu01,mlx5_0,left,{port},HDR\n"
    )
    (problem,) = problems_of(tmp_path, UNWIRED)
    assert "cage 2/1 is port 3" in str(problem)


@pytest.mark.parametrize(
    ("sheet", "says"),
    [
        (f"BMC MAC addresses for order 4711\n\nName,MAC\ngpu01,{MAC}\n", "nodes.csv:1: the title is about BMCs"),
        (f"Order 4711\nMAC addresses of the iDRACs\nName,MAC\ngpu01,{MAC}\n", "nodes.csv:2: the title is about BMCs"),
        (f"BMC,,\nName,MAC,BMC IP\ngpu01,{MAC},\n", "nodes.csv:1: the title is about BMCs"),
        (f"InfiniBand ports\nName,MAC\ngpu01,{MAC}\n", "nodes.csv:1: the title is about other parts"),
        (f"Name,Interface,MAC\ngpu01,eno1,{OTHER}\ngpu02,BMC,{MAC}\n", "nodes.csv:3: this row is about the port 'BMC'"),
        (f"Name,Port name,MAC\ngpu01,ib0,{MAC}\n", "nodes.csv:2: this row is about the port 'ib0'"),
        (f"Name,Serial,MAC,BMC MAC\ngpu01,{MAC},{OTHER}\n", "See whether the row lacks a cell"),
        ("Name,Serial\ngpu01,abc1\ngpu02,ABC1\n", "duplicate serial"),
    ],
)
def test_a_value_that_the_sheet_gives_to_something_else_is_refused(tmp_path, sheet, says):
    (problem,) = problems_of(tmp_path, SMALL, sheet)
    assert says in str(problem)


def test_a_plain_mac_in_a_worksheet_of_adapters_is_refused(tmp_path):
    (problem,) = problems_of(save(tmp_path, InfiniBand=f"Name,MAC\ngpu01,{MAC}"))
    assert "is named for other parts" in str(problem)


@pytest.mark.parametrize(
    "sheet",
    [
        f"Order 4711: 32 servers with InfiniBand and BMC licences\nName,MAC\ngpu01,{MAC}\n",
        f"# MACs and BMC addresses\nname,mac,bmc_address\ngpu01,{MAC},\n",
        f"Name,MAC,BMC type\ngpu01,{MAC},iLO\n",
        f",GPU server\nName,MAC\ngpu01,{MAC}\n",
    ],
)
def test_other_parts_may_be_named_beside_the_hosts_mac(tmp_path, sheet):
    assert gpu01(write_site(tmp_path, SMALL, sheet)).mac == MAC


@pytest.mark.parametrize("owner", ["PDU", "ToR switch", "InfiniBand"])
def test_a_mac_and_a_serial_under_another_parts_heading_are_named_and_not_read(tmp_path, owner):
    found = read_nodes(write_site(tmp_path, SMALL, f",,{owner}\nName,Rack,MAC,Serial\ngpu01,,{MAC},P1\n"), {"gpu01"})
    assert [(row.mac, row.serial) for row in found.content] == [(None, None)]
    assert [warning.message for warning in found.warnings] == [
        f"the column '{heading} ({owner})' is not read" for heading in ("MAC", "Serial")
    ]


def cabled(folder, *rows):
    (write_site(folder, UNWIRED) / "cables.csv").write_text("\n".join(["from,from_port,to,to_port,speed", *rows]))
    return folder


def test_a_switch_that_is_written_with_and_without_a_leading_zero_is_refused(tmp_path):
    (problem,) = problems_of(cabled(tmp_path, "gpu01,mlx5_0,leaf01,1,HDR", "gpu02,mlx5_0,leaf1,2,HDR"), UNWIRED)
    assert "cables.csv:3: leaf1 and leaf01 differ only in leading zeros" in str(problem)


@pytest.mark.parametrize(("count", "says"), [(4, []), (3, ["gpu04 mlx5_0 has"]), (1, ["gpu02 mlx5_0 and 2 more"])])
def test_a_port_that_the_cable_list_leaves_out_is_named(tmp_path, count, says):
    site = load_site(cabled(tmp_path, *(f"gpu0{n},mlx5_0,leaf01,{n},HDR" for n in range(1, count + 1))))
    warnings = read_cables(tmp_path, site.cluster, site.nodes).warnings
    assert [warning.message[: len(start)] for warning, start in zip(warnings, says, strict=True)] == says
