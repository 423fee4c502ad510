"""What the headings and cells of a delivery sheet are taken for."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sites import SHEET, SMALL, cli_json, problems_of, write_site

from rackwright.cli.main import main
from rackwright.site import load_site
from rackwright.site.text import read_text

MAC, OTHER_MAC = "0c:42:a1:00:00:01", "0c:42:a1:00:01:01"


def read(folder, sheet):
    """The node gpu01, and the warnings."""
    site = load_site(write_site(folder, SMALL, sheet))
    return site.nodes[3], [problem.message for problem in site.unread]


@pytest.mark.parametrize(
    "heading", ["MAC (BMC)", "MAC address (iDRAC)", "BMC (MAC)", "MAC [IPMI]", "iLO 5 MAC", "BMC/IPMI MAC", "XCC MAC"]
)
def test_the_bmcs_mac_is_never_the_hosts(tmp_path, heading):
    node, warnings = read(tmp_path, f"Host Name,{heading}\ngpu01,{MAC}\n")
    assert (node.mac, node.bmc_mac, warnings) == (None, MAC, [])


@pytest.mark.parametrize(
    "header", [",Host,BMC,\nname,MAC,MAC,IP", "name,Host,BMC,\n,MAC,MAC,IP", "Title\nname,MAC (PXE),MAC (BMC),IP (BMC)"]
)
def test_headings_that_say_whose_they_are(tmp_path, header):
    node, warnings = read(tmp_path, f"{header}\ngpu01,{MAC},{OTHER_MAC},10.0.1.201\n")
    assert (node.mac, node.bmc_mac, str(node.addresses["bmc"]), warnings) == (MAC, OTHER_MAC, "10.0.1.201", [])


def test_a_title_about_bmcs_changes_no_heading(tmp_path):
    assert read(tmp_path, f"BMC list,\nname,PXE MAC\ngpu01,{MAC}\n")[0].mac == MAC


@pytest.mark.parametrize(
    ("heading", "value"),
    [
        ("MAC (IB)", MAC),
        ("OOB MAC", MAC),
        ("Serial (GPU)", "G1"),
        ("Serial (BMC)", "B1"),
        ("PSU S/N", "P1"),
        ("IP Address", "10.0.0.77"),
        ("Mgmt IP", "10.0.0.77"),
        ("iDRAC", "10.0.1.77"),
        ("eth0", MAC),
    ],
)
def test_a_column_that_looks_as_if_it_matters_and_is_not_read_is_named(tmp_path, heading, value):
    node, warnings = read(tmp_path, f"name,rack,{heading}\ngpu01,r1,{value}\n")
    assert node == read(tmp_path, "name,rack\ngpu01,r1\n")[0]
    assert warnings == [f"the column {heading!r} is not read"]


def test_a_column_without_a_heading_is_named_by_its_number(tmp_path):
    assert read(tmp_path, f"name,rack,\ngpu01,r1,{MAC}\n")[1] == ["the column number 3 is not read"]


def test_a_heading_with_an_unknown_remark_is_read_and_named(tmp_path):
    node, warnings = read(tmp_path, f"name,MAC (eth1)\ngpu01,{MAC}\n")
    assert (node.mac, warnings) == (MAC, ["the column 'MAC (eth1)' is read as mac, though its heading says more"])


def test_a_heading_that_is_unclear_about_the_bmc_is_refused(tmp_path):
    (problem,) = problems_of(tmp_path, SMALL, f"name,rack,MAC (BMC port)\ngpu01,r1,{MAC}\n")
    assert "Did you mean 'bmc_mac'?" in str(problem)


def test_the_authors_own_columns_are_not_named(tmp_path):
    sheet = "name,serial,Machine type,Shipped,BMC firmware,iDRAC,Rack U\ngpu01,S1,big,2024-01-02,7.10.30.00,Basic,4\n"
    assert read(tmp_path, sheet)[1] == []


def test_two_columns_may_give_the_same_value(tmp_path):
    assert read(tmp_path, f"name,BMC MAC,MAC (BMC)\ngpu01,{MAC},0C42A1000001\n")[0].bmc_mac == MAC


@pytest.mark.parametrize(
    "name", ["delivery.xlsx", "nodes.xls", "Nodes (1).csv", "nodes.csv.txt", "cables.ods", "nodes.tsv"]
)
def test_check_and_plan_name_a_sheet_that_is_not_used(tmp_path, capsys, name):
    for file in (name, "~$nodes.xlsx", "notes.txt"):
        (write_site(tmp_path, SMALL, SHEET) / file).write_text(SHEET)
    status, answer = cli_json(capsys, "check", tmp_path)
    assert (status, [text.partition(". ")[0] for text in answer["warnings"][:-1]]) == (
        0,
        [f"{tmp_path / name}:1: this file is not used"],
    )
    assert main(["plan", str(tmp_path)]) == 0
    assert name in capsys.readouterr().err


@pytest.mark.parametrize(
    ("cell", "serial"),
    [
        *((cell, "1660223000123") for cell in ("1660223000123.0", "1,660,223,000,123", "1.660.223.000.123,00")),
        ("1\N{NARROW NO-BREAK SPACE}660\N{NARROW NO-BREAK SPACE}223", "1660223"),
        ("1.660223000123E+12", "1660223000123"),
        ("A1\N{ZERO WIDTH SPACE}", "A1"),
        ("\N{LEFT-TO-RIGHT MARK}A\N{EN DASH}1\N{NO-BREAK SPACE}", "A-1"),
        *((cell, None) for cell in ("N/A", "TBD", "-", "nan")),
        *((cell, cell) for cell in ("0012", "12E345", "A.1.0", "Ä1", "16602230001234567890")),
    ],
)
def test_debris_that_can_be_undone(tmp_path, cell, serial):
    assert read(tmp_path, f'name,serial\ngpu01,"{cell}"\n')[0].serial == serial


@pytest.mark.parametrize(
    ("column", "cell"),
    [
        *(("serial", cell) for cell in ("#N/A", "#REF!", "#WERT!", "#####", "=B2", "FALSE", "02-Jan", "1/2/2024")),
        *(("serial", cell) for cell in ("1,234", "1,66E+12", "16602230001234500.0", "A\N{REPLACEMENT CHARACTER}")),
        *(("mac", cell) for cell in ("0c:42:a1:00:01:", "0c:42:a1:00:01:1", "b8:3f:d2:11:22:3", "0c::a1:00:01:01")),
        ("name", "#REF!"),
    ],
)
def test_debris_that_cannot_be_undone_is_refused(tmp_path, column, cell):
    row = {"name": "gpu01", "serial": "S1", "mac": MAC} | {column: f'"{cell}"'}
    (problem,) = problems_of(tmp_path, SMALL, f"{','.join(row)}\n{','.join(row.values())}\n")
    assert (problem.line, problem.message) == (2, f"{column} cannot be {cell!r}")


def test_a_name_that_is_no_nodes_is_shown_whole(tmp_path):
    problems = problems_of(tmp_path, SMALL, "name,serial\ndgx.01,A\ndgx.02,B\n")
    assert [problem.message for problem in problems] == [f"no group has the node 'dgx.0{n}'" for n in (1, 2)]


def test_empty_columns_do_not_count_against_the_limit(tmp_path):
    assert read(tmp_path, f"name,serial{',' * 16_000}\ngpu01,S1\n")[0].serial == "S1"
    (problem,) = problems_of(tmp_path, SMALL, f"name,serial{',x' * 1000}\ngpu01,S1\n")
    assert problem.message == "this row is past the limit of 1,000 columns"


def test_an_empty_file_is_called_empty(tmp_path):
    assert [problem.message for problem in problems_of(tmp_path, SMALL, "")] == ["the file is empty"]


@settings(max_examples=200)
@given(st.text(st.characters(codec="utf-8", exclude_characters="\0")), st.sampled_from(["", "# coding: cp1252\n"]))
def test_valid_utf_8_is_read_as_utf_8(tmp_path, text, first_line):
    text = f"{first_line}name,serial\ngpu01,{text}\n"
    (tmp_path / "file").write_bytes(text.encode())
    assert read_text(tmp_path / "file") == text
