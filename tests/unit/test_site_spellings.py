"""Files as editors and spreadsheets save them."""

import pytest
from sites import SHEET, SMALL, edited, plan_of, problems_of, write_site

from rackwright.plan import make_plan
from rackwright.plan.export import plan_json
from rackwright.site import load_site
from rackwright.site.sheet import parse_mac

SAVED = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "utf-8 with a mark": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "ansi": lambda text: ("# Räume für Geräte\n" + text).encode("cp1252"),
    "no last newline": lambda text: text.rstrip().encode(),
}
SHEETS = {
    "semicolons": SHEET.replace(",", ";"),
    "tabs": SHEET.replace(",", "\t"),
    "sep line": "sep=;\n" + SHEET.replace(",", ";"),
    "title and empty rows": "Delivery 17, part 2,,,,\n,,,,\n\n" + SHEET.replace("SN001\n", "SN001\n,,,,\n") + "\n\n",
    "capitals": SHEET.upper(),
    "vendor's headings": SHEET.replace(
        "name,mac,bmc_address,rack,serial", "Host Name,MAC Address,BMC IP,Rack,Serial No."
    ),
    "quotes and spaces": "\n".join(", ".join(f'"{cell} "' for cell in row.split(",")) for row in SHEET.split()),
    "more columns": "\n".join(f",{row},notes,," for row in SHEET.split()),
    "cells kept as text": SHEET.replace("SN001", '"=""SN001"""').replace("SN002", "'SN002"),
    "full names": SHEET.replace("gpu01", "gpu01.small.test"),
    "item numbers": "".join(f"#{number or ''},{row}\n" for number, row in enumerate(SHEET.split())) + "# the end",
    "other order": "\n".join(",".join(reversed(row.split(","))) for row in SHEET.split()),
}


@pytest.fixture
def clean(tmp_path):
    return plan_json(plan_of(tmp_path / "clean", SMALL, SHEET))


def test_the_sheet_reaches_the_plan(clean):
    host = next(host for host in clean["hosts"] if host["name"] == "gpu02")
    assert (host["mac"], host["rack"], host["serial"]) == ("0c:42:a1:00:00:02", "r2", "SN002")
    assert host["addresses"] == {"management": "10.0.0.102", "bmc": "10.0.1.202"}


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
def test_encodings_and_line_ends(tmp_path, clean, save):
    assert plan_json(plan_of(tmp_path, save(SMALL), save(SHEET))) == clean


@pytest.mark.parametrize("sheet", SHEETS.values(), ids=SHEETS)
def test_sheet_layouts(tmp_path, clean, sheet):
    assert plan_json(plan_of(tmp_path, SMALL, sheet)) == clean


def test_the_sheets_name_in_capitals(tmp_path, clean):
    (write_site(tmp_path) / "Nodes.CSV").write_text(SHEET)
    assert plan_json(make_plan(load_site(tmp_path))) == clean


def test_values_in_any_case_anchors_and_empty_sections(tmp_path, clean):
    text = (
        edited("dgx-h100", "DGX-H100", "role: gpu", "<<: {role: GPU}", "gpu[01-04]", "GPU[01:02, 03-04]") + "mirror:\n"
    )
    assert plan_json(plan_of(tmp_path, text, SHEET)) == clean


def test_yaml_does_not_retype_words_and_versions(tmp_path):
    cluster = plan_of(tmp_path, SMALL + "layers: {scratch: off, base: false}\nversions: {kubernetes: 1.30}").cluster
    assert (cluster.layers.scratch, cluster.layers.base, cluster.versions.kubernetes) == ("off", "off", "1.30")


@pytest.mark.parametrize(
    "text",
    ["0C-42-A1-0B-00-01", "0c42.a10b.0001", "0C42A10B0001", "c:42:a1:b:0:1", "0c 42 a1 0b 00 01", "0c42a1-0b0001"],
)
def test_mac_spellings(text):
    assert parse_mac(text) == "0c:42:a1:0b:00:01"


@pytest.mark.parametrize(
    ("old", "new", "line", "says"),
    [
        ("0c:42:a1:00:00:02", "1.23457E+11", 3, "took it for a number"),
        ("0c:42:a1:00:00:02", "2590123456", 3, "took it for a number"),
        ("0c:42:a1:00:00:02", "0c:42:a1:00:00", 3, "twelve hexadecimal digits"),
        ("0c:42:a1:00:00:02", "ff:ff:ff:ff:ff:ff", 3, "multicast"),
        ("0c:42:a1:00:00:02", "0C42A1000001", 3, "duplicate MAC 0c:42:a1:00:00:01: gpu01 has it on line 2"),
        ("SN002", "1.66E+12", 3, "took it for a number"),
        ("SN002", "SN001", 3, "duplicate serial"),
        ("10.0.1.202", "10.0.1.201", 3, "duplicate address"),
        ("10.0.1.202", "10.0.1.103", 3, "gpu02 and gpu03 both have it"),
        ("10.0.1.202", "10.0.9.202", 3, "outside the bmc network"),
        ("10.0.1.202", "10.0.1", 3, "IPv4 address"),
        ("gpu02", "gpu2", 3, "no group has the node 'gpu2'"),
        ("gpu02", "gpu01", 3, "duplicate name"),
        ("gpu02", "", 3, "has no name"),
        (",r2", ",r7", 3, "unknown rack"),
        ("SN002", "SN,002", 3, "more cells"),
        ("SN001", '"SN001', 2, "unclosed quote"),
        ("serial", "seriel", 1, "Did you mean 'serial'?"),
        ("mac", "eth0 MAC", 1, "Did you mean 'mac'?"),
        ("bmc_address", "IP of the iDRAC", 1, "Did you mean 'bmc_address'?"),
        ("serial", "MAC address", 1, "both give the mac"),
        ("name,mac,bmc_address,rack,serial\n", "", 1, "no header"),
    ],
)
def test_a_bad_sheet_names_its_line_and_cause(tmp_path, old, new, line, says):
    (problem,) = problems_of(tmp_path, SMALL, edited(old, new, text=SHEET))
    assert (problem.file, problem.line) == (str(tmp_path / "nodes.csv"), line)
    assert says in str(problem)
