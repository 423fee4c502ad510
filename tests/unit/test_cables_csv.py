import pytest
from fabrics import UNWIRED, WIRED, wiring_of
from sites import ROOT, write_site

from rackwright.cli.main import main
from rackwright.fabric.labels import switch_label
from rackwright.site import InvalidSiteError

CLEAN = """\
from,from_port,to,to_port,speed
gpu01,mlx5_0,left,1,HDR
gpu02,mlx5_0,right,1,HDR100
left,9,top,1,HDR
right,9,top,2,HDR
"""


def listed(folder, cables, site=UNWIRED):
    (write_site(folder, site) / "cables.csv").write_bytes(cables if isinstance(cables, bytes) else cables.encode())
    return wiring_of(folder)


def test_the_list_is_the_plan_and_the_levels_follow_from_it(tmp_path):
    wiring = listed(tmp_path, CLEAN, WIRED)
    assert [f"{a} to {b} {rate}" for a, b, rate, _ in wiring.cables[1:3]] == [
        "gpu02 mlx5_0 to right port 1 2xHDR",
        "left port 9 to top port 1 4xHDR",
    ]
    assert (len(wiring.cables), wiring.roots("compute")) == (4, ["top"])


@pytest.mark.parametrize("site", ["lab", "h100-pod", "deep-thought"])
def test_a_printed_list_saved_as_cables_csv_gives_the_same_wiring(tmp_path, capsys, site):
    folder = ROOT / "inventory" / site
    main(["fabric", "cables", str(folder)])
    planned, read = wiring_of(folder), listed(tmp_path, capsys.readouterr().out, (folder / "cluster.yml").read_text())
    assert read.cables == planned.cables
    assert {n: s.level for n, s in read.switches.items()} == {n: s.level for n, s in planned.switches.items()}


SPELLINGS = {
    "semicolons and CRLF": CLEAN.replace(",", ";").replace("\n", "\r\n"),
    "UTF-16 with tabs": CLEAN.replace(",", "\t").encode("utf-16"),
    "a title and empty rows": "Cable list, hall 2\n,,,,\n" + CLEAN.replace("\nleft", "\n\n,,,,\nleft"),
    "capitals": CLEAN.upper(),
    "other headings": CLEAN.replace("from,from_port,to,to_port,speed", "Source,Source Port,Dest,Dest Port,Rate"),
    "port words": CLEAN.replace("left,1,", "left,Port 01,").replace("top,2,", "top,2.0,"),
    "a PCI address": CLEAN.replace("gpu01,mlx5_0", "gpu01.small.test,18:00.0"),
    "NCCL's spelling": CLEAN.replace("gpu01,mlx5_0", "gpu01,mlx5_0:1"),
    "the switch first": CLEAN.replace("gpu01,mlx5_0,left,1", "left,1,gpu01,mlx5_0"),
    "a cable from both ends": CLEAN + "top,1,left,9,HDR\n",
    "widths": CLEAN.replace("HDR100", "2x HDR"),
}


@pytest.mark.parametrize("text", SPELLINGS.values(), ids=SPELLINGS)
def test_a_list_as_people_save_it_gives_the_same_cables(tmp_path, text):
    assert listed(tmp_path, text).cables == listed(tmp_path, CLEAN).cables


PROBLEMS = {
    "gpu03,mlx5_0,left,1,HDR": "left port 1 has a cable already, on line 2",
    "gpu3,mlx5_0,left,2,HDR": "Did you mean 'gpu03'",
    "gpu03,mlx5_2,left,2,HDR": "gpu03 has no InfiniBand port 'mlx5_2'",
    "gpu03,mlx5_0,left,1/2,HDR": "the one number that ibnetdiscover shows",
    "gpu03,mlx5_0,left,Jan-02,HDR": "took it for a date",
    "gpu03,mlx5_0,left,0,HDR": "from 1 to 254",
    "gpu03,mlx5_0,left,2,fast": "Expected a speed",
    "gpu03,mlx5_0,,2,HDR": "this row has no to",
    "gpu03,mlx5_0,=cmd(),2,HDR": "Expected a name",
    "left,10,top,3,": "no speed",
    "left,10,top,3,fast": "Expected a speed",
    "top,1,left,9,EDR": "is 4xEDR here, and 4xHDR on line 4",
    "gpu03,mlx5_0,left,2,XDR": "this cable is 4xXDR, and the profile of gpu03 mlx5_0 says",
    "gpu03,mlx5_0,left,2,GDR": "unsupported",
    "#REF!,mlx5_0,left,2,HDR": "a spreadsheet's error",
}


@pytest.mark.parametrize(("row", "says"), PROBLEMS.items())
def test_a_wrong_row_is_refused_with_its_line(tmp_path, row, says):
    with pytest.raises(InvalidSiteError) as caught:
        listed(tmp_path, f"{CLEAN}{row}\n")
    (problem,) = caught.value.problems
    assert (problem.file.endswith("cables.csv"), problem.line) == (True, 6)
    assert says in str(problem)


@pytest.mark.parametrize(
    ("rows", "says"),
    [
        ("a,1,b,1,HDR,1.23457E+15", "lost digits"),
        ("a,1,b,1,HDR,0x0c42a10300000001\na,2,b,2,HDR,0x0c42a10300000002", "another GUID"),
        ("a,1,b,1,HDR,0x0c42a10300000001\nc,1,b,2,HDR,0c42:a103:0000:0001", "duplicate GUID"),
        ("a,1,b,1,HDR,0x0c42a103000000", "cut short"),
        ("", "there is no cable in it"),
    ],
)
def test_a_list_whose_guids_disagree_or_that_is_empty_is_refused(tmp_path, rows, says):
    with pytest.raises(InvalidSiteError, match=says):
        listed(tmp_path, f"from,from_port,to,to_port,speed,from_guid\n{rows}\n")


def switches(folder, names, more=""):
    rows = "".join(f"gpu0{n},mlx5_0,{name},{n},HDR\n" for n, name in enumerate(names, 1))
    return sorted(listed(folder, f"from,from_port,to,to_port,speed\n{rows}", UNWIRED + more).switches)


@pytest.mark.parametrize(
    ("written", "more", "names"),
    [
        (["ib.r01", "IB.R02"], "", ["ib.r01", "ib.r02"]),
        (["ib.a.example.com", "ib.b.example.com"], "", ["ib.a.example.com", "ib.b.example.com"]),
        (["ib.r01", "ib.r02"], 'infiniband: {switches: {"ib.r[01-02]": {address: 10.0.0.201}}}', ["ib.r01", "ib.r02"]),
        (["left", "left.small.test"], "", ["left"]),
        (["left", "left.example.com"], "", ["left"]),
        (["left.example.com"], "infiniband: {switches: {left: {address: 10.0.0.201}}}", ["left"]),
    ],
)
def test_a_name_keeps_its_dots_and_loses_only_a_domain(tmp_path, written, more, names):
    assert switches(tmp_path, written, more) == names


def test_a_name_that_may_be_either_of_two_switches_is_refused(tmp_path):
    with pytest.raises(InvalidSiteError, match=r"cables\.csv:3: ib\.r01 may be ib with a domain, or another device"):
        switches(tmp_path, ["ib", "ib.r01"])


def test_a_switch_with_dots_is_known_by_its_description():
    assert switch_label("MF0;ib.r01:MQM9700/U1") == "ib.r01"


def test_a_guid_that_cluster_yml_contradicts_is_refused(tmp_path):
    site = UNWIRED + "infiniband: {switches: {a: {guid: '0x0c42a10300000002'}}}"
    with pytest.raises(InvalidSiteError, match=r"cables\.csv:2: a has another GUID in cluster\.yml"):
        listed(tmp_path, "from,from_port,to,to_port,speed,from_guid\na,1,b,1,HDR,0x0c42a10300000001\n", site)


def test_a_cable_that_is_listed_twice_has_the_speed_that_either_row_gives(tmp_path):
    rows = "from,from_port,to,to_port,speed\ngpu01,mlx5_0,left,1,\nleft,1,gpu01,mlx5_0,EDR\n"
    assert [str(cable.rate) for cable in listed(tmp_path, rows).cables] == ["4xEDR"]
