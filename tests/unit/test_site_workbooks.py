"""nodes.xlsx and cables.xlsx."""

import datetime

import pytest
from fabrics import UNWIRED
from hypothesis import given, settings
from hypothesis import strategies as st
from sites import SHEET, SMALL, problems_of, write_site
from workbooks import patch, workbook

from rackwright.site import InvalidSiteError, load_site

CABLES = "from,from_port,to,to_port,speed\ngpu01,mlx5_0,left,1,HDR\nleft,9,top,1,HDR\n"


@pytest.fixture
def clean(tmp_path):
    return load_site(write_site(tmp_path / "clean", SMALL, SHEET)).nodes


def site_with(folder, book, name="nodes.xlsx", text=SMALL):
    book.save(write_site(folder, text) / name)
    return load_site(folder)


def gpu01(site):
    return next(node for node in site.nodes if node.name == "gpu01")


def refusal_of(folder):
    (problem,) = problems_of(folder)
    return str(problem)


HEADER, FIRST, SECOND = SHEET.split()
LAYOUTS = {
    "plain": {"Sheet1": SHEET},
    "a title, a margin and a total": {
        "Sheet1": "Delivery 17\n\n" + "".join(f",{row}\n" for row in (*SHEET.split(), "", "Total,2"))
    },
    "a cover": {"Cover": "Order,4711\nCustomer,Us", "Servers": SHEET},
    "a worksheet a rack": {"r1": f"{HEADER}\n{FIRST}", "r2": f"{HEADER}\n{SECOND}"},
    "a worksheet a subject": {
        "Hosts": "name,mac,rack,serial\ngpu01,0c42a1000001,r1,SN001\ngpu02,0c42a1000002,r2,SN002",
        "BMCs": "Host,iDRAC IP,S/N\ngpu02,10.0.1.202,SN002\ngpu01.small.test,10.0.1.201,",
    },
}


@pytest.mark.parametrize("sheets", LAYOUTS.values(), ids=LAYOUTS)
def test_a_workbook_gives_the_same_nodes_as_the_csv_file(tmp_path, clean, sheets):
    site = site_with(tmp_path, workbook(**sheets), "Nodes.XLSX")
    assert (site.nodes, site.unread) == (clean, ())


def test_a_workbook_gives_the_same_cables_as_the_csv_file(tmp_path):
    (write_site(tmp_path / "csv", UNWIRED) / "cables.csv").write_text(CABLES)
    header = CABLES.split()[0].split(",")
    book = workbook(Hosts=[header, ["gpu01", "mlx5_0", "left", 1, "HDR"]], Up=[header, ["left", 9.0, "top", 1, "HDR"]])
    assert site_with(tmp_path, book, "cables.xlsx", UNWIRED).cable_list == load_site(tmp_path / "csv").cable_list


def test_merged_cells_count_for_each_row_and_each_heading_under_them(tmp_path):
    rows = "Host,BMC,,Rack,MAC\n,MAC,IP,,\ngpu01,0c42a1000101,10.0.1.201,r2,0c42a1000001\ngpu02,,,,0c42a1000002"
    book = workbook(Servers=rows)
    for cells in ("A1:A2", "B1:C1", "D1:D2", "E1:E2", "D3:D4"):
        book.active.merge_cells(cells)
    first, second = site_with(tmp_path, book).nodes[3:5]
    assert (first.mac, first.bmc_mac) == ("0c:42:a1:00:00:01", "0c:42:a1:00:01:01")
    assert (str(first.addresses["bmc"]), first.rack, second.rack) == ("10.0.1.201", "r2", "r2")


@pytest.mark.parametrize(
    ("value", "shown_as", "serial"),
    [(1660223000123, "0.00E+00", "1660223000123"), (1234.0, "#,##0.00", "1234"), (123, "000000", "000123")],
)
def test_a_serial_that_is_stored_as_a_number(tmp_path, value, shown_as, serial):
    book = workbook(Servers=[["name", "serial"], ["gpu01", value]])
    book.active["B2"].number_format = shown_as
    assert gpu01(site_with(tmp_path, book)).serial == serial


@pytest.mark.parametrize(
    ("value", "says"),
    [
        (16602230001234567, "lost digits"),
        (datetime.date(2024, 1, 2), "took it for a date"),
        ("#N/A", "a spreadsheet's error"),
        (True, "in place of a serial"),
        ("=A2", "saved without its value"),
    ],
)
def test_a_cell_that_has_lost_its_value_is_refused_with_its_worksheet_and_row(tmp_path, value, says):
    workbook(Cover="Order,1", Servers=[[], ["name", "serial"], ["gpu01", value]]).save(tmp_path / "nodes.xlsx")
    said = refusal_of(tmp_path)
    assert "nodes.xlsx[Servers]:3: serial cannot be" in said
    assert says in said


@pytest.mark.parametrize("saved", ["SN9", ""])
def test_a_formula_counts_as_the_value_that_was_saved_with_it(tmp_path, saved):
    workbook(Servers="name,serial\ngpu01,=C2").save(write_site(tmp_path) / "nodes.xlsx")
    patch(tmp_path / "nodes.xlsx", b'<c r="B2"><f>C2</f><v />', f'<c r="B2" t="str"><f>C2</f><v>{saved}</v>'.encode())
    assert gpu01(load_site(tmp_path)).serial == (saved or None)


def test_worksheets_that_are_not_read_are_named(tmp_path, clean):
    book = workbook(
        Old=SHEET.replace("SN", "OLD"), Servers=SHEET, Switches="name,serial\nleaf01,#N/A", List="0c:42:a1:00:00:09"
    )
    book["Old"].sheet_state, book.active = "hidden", 1
    site = site_with(tmp_path, book)
    assert site.nodes == clean
    assert [(problem.file.partition("[")[2], problem.message.partition("because ")[2]) for problem in site.unread] == [
        ("Old]", "it is hidden"),
        ("Switches]", "it names nothing of this site"),
        ("List]", "it has no header"),
    ]


def test_worksheets_that_disagree_are_refused(tmp_path):
    workbook(Servers=SHEET, Repairs="name,serial\ngpu02,NEW").save(tmp_path / "nodes.xlsx")
    assert "[Repairs]:2: gpu02's serial is NEW here, and SN002 in nodes.xlsx[Servers]:3" in refusal_of(tmp_path)


def test_beside_a_csv_file_a_workbook_is_named_and_must_agree(tmp_path, clean):
    site = site_with(write_site(tmp_path, SMALL, SHEET), workbook(Servers="name,serial\ngpu01,SN001\ngpu03,SN003"))
    assert site.nodes == clean
    assert [str(problem).removeprefix(f"{tmp_path}/") for problem in site.unread] == [
        "nodes.xlsx:1: this file is not used. nodes.csv is used in its place. Keep one of the two."
    ]
    workbook(Servers=SHEET.replace("SN002", "NEW")).save(tmp_path / "nodes.xlsx")
    assert "nodes.xlsx:3: gpu02's serial is NEW here, and SN002 in nodes.csv:3" in refusal_of(tmp_path)


def test_two_cable_lists_must_agree(tmp_path):
    (write_site(tmp_path, UNWIRED) / "cables.csv").write_text(CABLES)
    assert len(site_with(tmp_path, workbook(All=CABLES), "cables.xlsx", UNWIRED).cable_list.cables) == 2
    with pytest.raises(InvalidSiteError, match=r"xlsx:3: left port 9 has a cable already, on line 3 of cables\.csv"):
        site_with(tmp_path, workbook(All=CABLES.replace("top,1", "top,2")), "cables.xlsx", UNWIRED)


def test_an_empty_cell_in_the_far_corner_costs_nothing(tmp_path, clean):
    workbook(Servers=SHEET).save(write_site(tmp_path) / "nodes.xlsx")
    patch(tmp_path / "nodes.xlsx", b"</sheetData>", b'<row r="1048576"><c r="XFD1048576"/></row></sheetData>')
    assert load_site(tmp_path).nodes == clean


END = b"</sheetData>"
FAR_RIGHT = b'<row r="%d"><c r="XFD%d"><v>1</v></c></row>'
TOO_MUCH = {
    "64 MiB unpacked": lambda: (END, b" " * 2**26 + END),
    "2,000,000 XML tags": lambda: (END, b"<row/>" * 2_000_000 + END),
    "64 levels": lambda: (END, b"<a>" * 100 + b"</a>" * 100 + END),
    "100,000 merged cells": lambda: (END, END + b'<mergeCells><mergeCell ref="A9:XFD1048576"/></mergeCells>'),
    "4,000,000 cells": lambda: (END, b"".join(FAR_RIGHT % (n, n) for n in range(9, 300)) + END),
    "is damaged": lambda: (b"<worksheet", b'<!DOCTYPE a [<!ENTITY a "aaaa">]><worksheet'),
}


@pytest.mark.parametrize(("says", "edit"), TOO_MUCH.items(), ids=TOO_MUCH)
def test_a_small_workbook_that_would_grow_without_bound_is_refused(tmp_path, says, edit):
    workbook(Servers=SHEET).save(tmp_path / "nodes.xlsx")
    patch(tmp_path / "nodes.xlsx", *edit())
    assert says in refusal_of(tmp_path)


@pytest.mark.parametrize(
    "content", [b"", SHEET.encode(), b"\xd0\xcf\x11\xe0" + bytes(512)], ids=["empty", "csv", "xls"]
)
def test_what_is_no_workbook_is_refused(tmp_path, content):
    (tmp_path / "nodes.xlsx").write_bytes(content)
    assert "nodes.xlsx:1: this is no .xlsx workbook" in refusal_of(tmp_path)


@settings(max_examples=40)
@given(st.floats(0, 0.999), st.booleans())
def test_a_damaged_workbook_is_refused_or_read_rightly(tmp_path, clean, where, is_cut):
    workbook(Servers=SHEET).save(file := write_site(tmp_path / "site") / "nodes.xlsx")
    data = bytearray(file.read_bytes())
    data[at := int(where * len(data))] ^= 0xFF
    file.write_bytes(data[:at] if is_cut else data)
    try:
        found = load_site(file.parent).nodes
    except InvalidSiteError as error:
        found = [problem.file for problem in error.problems]
    assert found in (clean, [str(file)])
