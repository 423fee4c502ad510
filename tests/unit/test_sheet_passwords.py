"""Passwords in the vendor's sheet are refused, can be moved to the vault, and never reach a support bundle."""

import openpyxl
import pytest
from sites import SMALL, edited, write_site
from workbooks import parts_of, patch, workbook

from rackwright.base.errors import UsageError
from rackwright.plan import make_plan
from rackwright.site import InvalidSiteError, load_site
from rackwright.site.load import shareable_tables
from rackwright.state.secrets import for_provisioning
from rackwright.state.sheet_passwords import move_to_vault
from rackwright.state.vault import Vault

DELIVERED = """\
Delivery 7;;;
Host Name;BMC Password;Serial No.;BIOS pwd
GPU01.example.com;"a;b""c";S1;setup
gpu02;'quote;S2;
;;;
Host Name;BMC Password;Serial No.;BIOS pwd
gpu03;="0012";S3
# gpu04;returned;S4;
"""


@pytest.fixture
def password_file(tmp_path):
    (tmp_path / "password").write_text("open")
    return str(tmp_path / "password")


@pytest.mark.parametrize(
    "heading",
    [
        "BMC Password",
        "IPMI PWD",
        "iDRAC pass",
        "bmc_pw",
        "RootPassword",
        "Login (password)",
        "Passwort",
        "iLO Passcode",
        "BMC P/W",
        "API token",
        "BMC Pasword",
        "Mot de passe",
        "密码",
    ],
)
@pytest.mark.parametrize("others", ["name,serial", "name"])
def test_a_column_of_passwords_is_refused_without_showing_one(tmp_path, heading, others):
    sheet = f"{others},{heading}\ngpu01,{'S1,' * ('serial' in others)}hunter2\n"
    with pytest.raises(InvalidSiteError) as refusal:
        load_site(write_site(tmp_path, SMALL, sheet))
    assert f"nodes.csv:1: the column {heading!r} holds passwords in clear. Run `rackwright secrets import" in str(
        refusal.value
    )
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize("heading", ["Pass/Fail", "Burn-in pass", "PWR feed", "Bypass"])
def test_other_columns_are_the_authors_own(tmp_path, heading):
    assert load_site(write_site(tmp_path, SMALL, f"name,serial,{heading}\ngpu01,S1,yes\n")).nodes


def test_moved_passwords_reach_provisioning_and_the_rest_of_the_sheet_stays(tmp_path, password_file):
    folder, vault = write_site(tmp_path / "site", SMALL, DELIVERED), Vault(password_file)
    vault.write(folder / "secrets.yml", {"minio_root": "kept"})
    move_to_vault(str(folder), password_file)
    assert vault.read(folder / "secrets.yml") == {
        "minio_root": "kept",
        "bmc_delivered_password_gpu01": 'a;b"c',
        "bmc_delivered_password_gpu02": "'quote",
        "bmc_delivered_password_gpu03": "0012",
        "bmc_delivered_password_gpu04": "returned",
        "sheet_bios_pwd_gpu01": "setup",
    }
    header = "Host Name;BMC Password;Serial No.;BIOS pwd"
    assert (folder / "nodes.csv").read_text().splitlines() == [
        *("Delivery 7;;;", header, "GPU01.example.com;;S1;", "gpu02;;S2;", ";;;", header, "gpu03;;S3", "# gpu04;;S4;")
    ]
    site = load_site(folder)
    assert for_provisioning(make_plan(site), site.secrets_path, vault.read)["delivered"]["gpu01"] == 'a;b"c'
    assert move_to_vault(str(folder), password_file).secrets == []


@pytest.mark.parametrize(
    ("rows", "says"),
    [
        (",S1,hunter2", "nodes.csv:2: this row has a password and no name"),
        ("gpu02,S1,hunter2,half", "nodes.csv:2: this row has more cells"),
        ("gpu02,S1,hunter2\ngpu02,S1,other", "nodes.csv:3: a second, different password"),
        ('gpu02,S1,"hunter2\nother"', "nodes.csv:2: this password has a line break"),
        ('gpu02,S1,"hunter2\ngpu03,S3,other"', "nodes.csv:2: a quote mark joins lines 2 to 3"),
        ("name,BMC password,serial\ngpu02,hunter2,S2", "nodes.csv:2: this row has a password, and names no node"),
        ("gpu2,S1,hunter2", "nodes.csv:2: this row has a password, and names no node"),
        ("gpu02,S1,1.23457E+11", "nodes.csv:2: this password is damaged"),
        ('gpu02,S1,"hunter2', "nodes.csv:2: not valid CSV"),
        ("gpu01,S1,hunter2", "has other values than"),
    ],
)
def test_where_a_password_could_be_lost_nothing_is_changed(tmp_path, password_file, rows, says):
    folder = write_site(tmp_path / "site", SMALL, f"name,serial,BMC password\n{rows}\n")
    Vault(password_file).write(folder / "secrets.yml", {"bmc_delivered_password_gpu01": "earlier"})
    before = {file: file.read_bytes() for file in folder.iterdir()}
    with pytest.raises((InvalidSiteError, UsageError), match=says) as refusal:
        move_to_vault(str(folder), password_file)
    assert "hunter2" not in str(refusal.value)
    assert {file: file.read_bytes() for file in folder.iterdir()} == before


def test_a_password_under_another_heading_is_not_shown(tmp_path, password_file):
    folder = write_site(tmp_path / "site", SMALL, "name,mac,BMC password\ngpu01,hunter2\n")
    for command in (load_site, lambda site: move_to_vault(str(site), password_file)):
        with pytest.raises(InvalidSiteError, match=r"nodes\.csv:2: mac cannot be read") as refusal:
            command(folder)
        assert "hunter2" not in str(refusal.value)


def test_a_support_bundle_gets_only_the_known_columns(tmp_path):
    folder = write_site(tmp_path, SMALL)
    sheet = "The login is hunter2\nNode;Notes;Serial\ngpu01;hunter2;S1\n# hunter2\ngpu02\n"
    (folder / "Nodes.CSV").write_text(sheet, encoding="utf-16")
    assert shareable_tables(load_site(folder)) == {"nodes.csv": "Node,Serial\r\ngpu01,S1\r\ngpu02,\r\n"}


def test_a_site_past_the_limit_is_refused_before_its_nodes_are_listed(tmp_path, password_file):
    text = edited("gpu[01-04]", "gpu[1-16000]", "mgmt[1-3]", "mgmt[1-16000]")
    with pytest.raises(InvalidSiteError, match="more than the limit of 16384"):
        move_to_vault(str(write_site(tmp_path / "site", text, DELIVERED)), password_file)


def test_a_workbooks_passwords_are_moved_and_no_part_of_the_file_keeps_one(tmp_path, password_file):
    folder = write_site(tmp_path / "site")
    book = workbook(
        Servers=[["name", "serial", "Password (BMC)"], ["gpu01", "=D2", "p@hunter1"], ["gpu02", "S2", 123456]],
        Hidden="name,iLO password,Note\ngpu03,hunter3,=1+1\ngpu04,,kept",
    )
    book["Servers"]["C2"].hyperlink = "mailto:p@hunter1"
    book["Hidden"].merge_cells("B2:B3")
    book["Hidden"].sheet_state = "hidden"
    book.save(file := folder / "nodes.xlsx")
    patch(file, b'<c r="B2"><f>D2</f><v />', b'<c r="B2" t="str"><f>D2</f><v>S1</v>')
    with pytest.raises(InvalidSiteError, match=r"(?s)\[Hidden\]:1: the column 'iLO password'.*\[Servers\]:1: the col"):
        load_site(folder)
    assert move_to_vault(str(folder), password_file).sheets == [file]
    passwords = {"gpu01": "p@hunter1", "gpu02": "123456", "gpu03": "hunter3", "gpu04": "hunter3"}
    stored = Vault(password_file).read(folder / "secrets.yml")
    assert stored == {f"bmc_delivered_password_{name}": password for name, password in passwords.items()}
    assert [name for name, part in parts_of(file).items() if b"hunter" in part or b"123456" in part] == []
    assert [node.serial for node in load_site(folder).nodes[3:5]] == ["S1", "S2"]
    assert [cell.value for cell in openpyxl.load_workbook(file)["Hidden"]["C"]] == ["Note", "=1+1", "kept"]


@pytest.mark.parametrize(
    ("sheets", "says"),
    [
        ({"Servers": "name,BMC password\ngpu01,#REF!"}, "nodes.xlsx:2: this password is damaged"),
        ({"Servers": "name,BMC password\ngpu01,=A2"}, "saved without its value"),
        ({"Servers": "name,serial\ngpu01,S1", "Logins": "S/N,Password\nS1,hunter2"}, "`ansible-vault edit`"),
    ],
)
def test_a_workbook_whose_passwords_cannot_all_be_moved_is_left_alone(tmp_path, password_file, sheets, says):
    workbook(**sheets).save(write_site(folder := tmp_path / "site") / "nodes.xlsx")
    before = {file: file.read_bytes() for file in folder.iterdir()}
    with pytest.raises(InvalidSiteError, match=says):
        move_to_vault(str(folder), password_file)
    assert {file: file.read_bytes() for file in folder.iterdir()} == before


def test_passwords_are_also_moved_from_a_workbook_beside_the_csv_file(tmp_path, password_file):
    folder = write_site(tmp_path / "site", SMALL, "name,serial\ngpu01,S1\n")
    workbook(Servers="name,serial,BMC password\ngpu01,S1,hunter2").save(folder / "nodes.xlsx")
    with pytest.raises(InvalidSiteError, match="holds passwords in clear"):
        load_site(folder)
    assert move_to_vault(str(folder), password_file).secrets == ["bmc_delivered_password_gpu01"]
    assert load_site(folder).nodes[3].serial == "S1"


def test_a_support_bundle_gets_a_workbooks_known_columns_as_text(tmp_path):
    book = workbook(Cover="hunter2", Servers="Node,Notes,Serial\ngpu01,hunter2,@S1", Racks="name,rack\ngpu02,r1")
    book.save(write_site(tmp_path) / "nodes.xlsx")
    assert shareable_tables(load_site(tmp_path)) == {"nodes.csv": "Node,Serial,rack\r\ngpu01,'@S1,\r\ngpu02,,r1\r\n"}


def test_a_column_of_logins_is_refused_only_if_it_has_passwords_and_they_can_be_moved(tmp_path, password_file):
    sheet = "name,serial,BMC Login\ngpu01,S1,admin\ngpu02,S2,N/A\n"
    load_site(write_site(tmp_path, SMALL, sheet))
    with pytest.raises(InvalidSiteError, match="'BMC Login' holds passwords"):
        load_site(write_site(tmp_path, SMALL, f"{sheet}gpu03,S3,admin/hunter2\n"))
    path, moved, _ = move_to_vault(tmp_path, password_file)
    assert [Vault(password_file).read(path)[name] for name in moved] == ["admin/hunter2"]
    load_site(tmp_path)


@pytest.mark.parametrize("name", ["Delivery 4711.xlsx", "delivery.csv", "delivery.tsv"])
def test_the_vendors_original_beside_a_clean_sheet_is_refused(tmp_path, name):
    rows, file = [["Server", "BMC Password"], ["gpu01", "hunter2"]], write_site(tmp_path, SMALL) / name
    if name.endswith("xlsx"):
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        book.save(file)
    else:
        file.write_text("\n".join(map(("\t" if "tsv" in name else ";").join, rows)))
    with pytest.raises(InvalidSiteError, match=f"{name}.*holds passwords in clear. Move this file out") as refusal:
        load_site(tmp_path)
    assert "hunter2" not in str(refusal.value)
