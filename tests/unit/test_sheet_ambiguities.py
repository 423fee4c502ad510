"""Sheets that could be read in two ways are refused, and the message says what to change."""

import pytest
from fabrics import UNWIRED
from sites import SMALL, problems_of, write_site
from workbooks import workbook

from rackwright.site import load_site
from rackwright.site.site_tables import read_nodes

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
