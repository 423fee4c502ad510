"""What follows from the foreman section of a site."""

import gzip
import json
import re
import subprocess
from unittest.mock import Mock

import bcrypt
import pytest
import yaml
from sites import ROOT, edited, plan_of, problems_of

from rackwright.acceptance.collect import bmcs
from rackwright.adapters.bmc.access import Access
from rackwright.adapters.bmc.base import LoginError
from rackwright.adapters.foreman.objects import site_objects
from rackwright.base.errors import UsageError
from rackwright.cli.main import main
from rackwright.lab.stand_ins.foreman import description
from rackwright.plan.inventory import make_inventory
from rackwright.plan.requests import network_requests
from rackwright.site import InvalidSiteError
from rackwright.state import secrets
from rackwright.state.vault import Vault

APIDOC = ROOT.parent / "shared/captures/foreman/apidoc-foreman-3.15.json.gz"
KEY = f"ssh-ed25519 {'A' * 68}"
SITE = edited(
    *("    racks: m1\n", "    racks: m1\n    system_disks: /dev/sda\n"),
    *("    per_rack", "    system_disks: [/dev/nvme0n1, /dev/disk/by-path/pci-0000:c3:00.0-nvme-1]\n    per_rack"),
)
SITE += """\
ssh_user: ops
versions: {os: ubuntu-24.04}
layers: {bmc: managed}
mirror: {apt: [{url: "http://mirror.test/other", suites: ./}, {url: "http://mirror.test/ubuntu", suites: noble}]}
foreman:
  server: {name: admin1, address: 10.0.0.5, interface: eno1}
  medium: http://mirror.test/noble
  authorized_keys: keys
"""
DGX = "  dgx_os: {groups: gpu, medium: http://mirror.test/dgx, autoinstall: dgx.yml}\n"


def objects(folder, text=SITE, keys=f"{KEY} a comment\n", dgx="", password="typed"):
    (folder / "keys").write_bytes(keys if isinstance(keys, bytes) else keys.encode())
    (folder / "dgx.yml").write_text(dgx)
    return site_objects(plan_of(folder, text).site, password)


def data(template):
    return yaml.safe_load(
        re.sub(r"(?s)<% #.*?-%>|<%=[^\n]*diskLayout.*", "", re.sub("<%= (?!.*disk).*? %>", "X", template))
    )


@pytest.mark.parametrize(
    ("old", "new", "says"),
    [
        ("    system_disks: /dev/sda\n", "", "needs its system disks"),
        ("system_disks: /dev/sda", "system_disks: /dev/disk/by-id/x", "names one drive"),
        ("system_disks: /dev/sda", "system_disks: /dev/sdb", "twice among its system and data disks"),
        ("ubuntu-24.04", "debian-13", "only Ubuntu"),
        ("bmc: managed", "bmc: off", "Foreman needs the BMCs"),
        ("  bmc: {cidr: 10.0.1.0/24}\n", "", "the BMCs have no network"),
        ("vlan: 10,", "vlan: 10, tagged: true,", "tagged network"),
        ("ssh_user: ops\n", "", "nobody could log in"),
        ("  medium:", "  url: https://foreman.test\n  medium:", "exactly one of"),
        ("10.0.0.5", "10.0.0.107", "belongs to group gpu"),
        ("10.0.0.5", "10.0.0.1", "duplicate address 10.0.0.1: it belongs to the gateway"),
        ("10.0.0.5", "10.0.9.5", "outside the management network"),
        ("name: admin1", "name: mgmt1", "is a node or a group"),
        ("foreman:", "bmc: {firmware: {gpus: {BMC: 1.0}}}\nforeman:", "unknown group 'gpus'"),
        ("foreman:", "bmc: {users: {gpus: root}}\nforeman:", "unknown group 'gpus'"),
        ("foreman:", "bmc: {protocol: ipmi, firmware: {gpu: {BIOS: 1.0}}}\nforeman:", "IPMI cannot tell"),
    ],
)
def test_what_cannot_be_installed_is_refused(tmp_path, old, new, says):
    assert [says in problem.message for problem in problems_of(tmp_path, edited(old, new, text=SITE))] == [True]


def test_the_server_is_in_the_inventory_and_the_network_teams_list_but_is_no_node(tmp_path):
    plan = plan_of(tmp_path, SITE)
    inventory, requests = make_inventory(plan), network_requests(plan)
    assert [group for group, hosts in inventory.groups.items() if "admin1" in hosts] == ["role_foreman"]
    assert inventory.group_variables["all"]["foreman_config_url"] == "https://admin1.small.test"
    assert requests["dhcp_relay"] == [{"network": "bmc", "subnet": None, "to": ["10.0.0.5"]}]
    assert {"name": "admin1.small.test", "address": "10.0.0.5"} in requests["dns"]


@pytest.mark.parametrize(("mode", "asked"), [("802.3ad", True), ("active-backup", False)])
def test_ports_that_boot_from_the_network_get_lacp_only_with_fallback(tmp_path, capsys, mode, asked):
    bonded = "    racks: m1\n    interfaces: {management: [eno1, eno2]}\n"
    plan = plan_of(tmp_path, edited("    racks: m1\n", bonded, "vlan: 10,", f"vlan: 10, bond_mode: {mode},", text=SITE))
    assert [vlan["network"] for vlan in network_requests(plan)["vlans"] if vlan["lacp_fallback"]] == [
        "management"
    ] * asked
    main(["plan", str(tmp_path)])
    assert ("LACP with fallback" in capsys.readouterr().out) == asked


def test_each_group_may_be_delivered_with_its_own_bmc_account(tmp_path, monkeypatch):
    plan = plan_of(tmp_path, SITE + "bmc: {user: ADMIN, users: {gpu: root}}\n")
    inventory, names = make_inventory(plan), ("mgmt1", "gpu01", "gpu02")
    variables = [inventory.group_variables["all"] | inventory.host_variables[name] for name in names]
    assert [own["bmc_user"] for own in variables] == ["ADMIN", "root", "root"]
    assert [own["foreman_config_host"]["bmc"]["username"] for own in variables] == ["ADMIN", "root", "root"]

    stored = {"bmc_password": "x", "foreman_password": "x", "bmc_delivered_password": "site"}
    stored |= {"bmc_delivered_password_gpu": "group", "bmc_delivered_password_gpu02": "node"}
    delivered = secrets.for_provisioning(plan, tmp_path, lambda _: stored)["delivered"]
    assert [delivered[name] for name in names] == ["site", "group", "node"]

    def refuse(access):
        raise LoginError(access.login.user)

    monkeypatch.setattr(Access, "connect", refuse)
    evidence = bmcs.collect(Mock(plan=plan))
    assert [evidence[f"bmc/{name}"]["error"] for name in names] == ["ADMIN", "root", "root"]


def test_the_partition_table_takes_the_system_disks_and_no_others(tmp_path):
    single, mirrored = (data(table["layout"])["storage"]["config"] for table in objects(tmp_path)["partition_tables"])
    assert [step["path"] for step in single if step["type"] == "disk"] == ["/dev/sda"]
    disks = [step.get("path") or step["match"] for step in mirrored if step["type"] == "disk"]
    assert disks == ["/dev/nvme0n1", {"id_path": "pci-0000:c3:00.0-nvme-1"}]
    assert [[step["type"] for step in steps].count("raid") for steps in (single, mirrored)] == [0, 1]


@pytest.mark.parametrize(("label", "status"), [("rw-minio-1", 1), ("root", 0)])
def test_the_installer_stops_at_a_disk_with_the_sites_data(tmp_path, label, status):
    (guard,) = data(objects(tmp_path)["partition_tables"][0]["layout"])["early-commands"]
    script = f"lsblk() {{ echo; echo {label}; }}; tee() {{ cat; }}; {guard}"
    assert subprocess.run(["sh", "-c", script], capture_output=True).returncode == status


def test_the_answers_use_the_mirror_and_let_only_the_keys_in(tmp_path):
    answers = data(objects(tmp_path)["templates"][1]["template"])["autoinstall"]
    assert answers["apt"]["primary"] == [{"arches": ["default"], "uri": "http://mirror.test/ubuntu"}]
    assert answers["apt"]["security"] == answers["apt"]["primary"]
    assert "ubuntu.com" not in str(answers)
    (user,) = answers["user-data"]["users"]
    assert (user["name"], user["ssh_authorized_keys"]) == ("ops", [KEY])
    assert (answers["ssh"]["allow-pw"], answers["user-data"]["ssh_pwauth"]) == (False, False)


def test_the_console_takes_a_password_that_foreman_holds_only_as_a_hash(tmp_path):
    found = objects(tmp_path)
    (user,) = data(found["templates"][1]["template"])["autoinstall"]["user-data"]["users"]
    assert bcrypt.checkpw(b"typed", user["hashed_passwd"].encode())
    assert (user["lock_passwd"], "typed" in str(found), objects(tmp_path)) == (False, False, found)
    with pytest.raises(UsageError, match="console_password is longer than 72 bytes"):
        objects(tmp_path, password="x" * 73)


@pytest.mark.parametrize(("address", "port"), [(0x2F8, "ttyS1"), (0x3F8, "ttyS0"), (None, "ttyS0")])
def test_the_serial_console_is_the_port_that_the_firmware_redirects(tmp_path, address, port):
    menu, answers = (entry["template"] for entry in objects(tmp_path)["templates"])
    if address:  # The table's header, the interface's type, and a generic address in I/O space.
        (tmp_path / "SPCR").write_bytes(bytes(40) + bytes([1, 8, 0, 1]) + address.to_bytes(8, "little") + bytes(28))
    files = [tmp_path / "etc/default/grub", tmp_path / "boot/grub/grub.cfg"]
    for file in files:
        file.parent.mkdir(parents=True)
        file.write_text(" ".join(re.findall(r"console=\S+", menu)))
    (command,) = (command for command in data(answers)["autoinstall"]["late-commands"] if "SPCR" in command)
    subprocess.run(["sh", "-c", re.sub("/target|/sys/firmware/acpi/tables", ".", command)], cwd=tmp_path, check=True)
    assert {file.read_text() for file in files} == {f"console={port},115200n8 console=tty0"}


def test_a_stored_site_gains_the_console_password_and_needs_it_only_to_install(tmp_path):
    plan = plan_of(tmp_path, re.sub("state_url: .*", f"state_url: file://{tmp_path}/state", SITE))
    (tmp_path / "password").write_text("open")
    vault, path = Vault(str(tmp_path / "password")), tmp_path / "secrets.yml"
    stored = dict.fromkeys([*secrets.needed_to_converge(plan), *secrets.made_for_provisioning(plan)], "old")
    assert "console_password" not in stored
    vault.write(path, stored)
    assert secrets.for_provisioning(plan, path, vault.read)["bmc_password"] == "old"
    with pytest.raises(secrets.MissingSecretError, match=r"console_password.*rackwright secrets init"):
        secrets.find(secrets.made_for_installing(plan), path, vault.read)
    assert secrets.initialise(plan, path, vault) == ["console_password"]
    assert vault.read(path).items() > stored.items()


def test_a_file_of_keys_as_windows_saves_it(tmp_path):
    assert objects(tmp_path, keys=f"# Ours\r\n\r\n {KEY}\tx\r\n".encode("utf-16")) == objects(tmp_path)
    with pytest.raises(InvalidSiteError, match="keys:2: this is no public key"):
        objects(tmp_path, keys=f"{KEY}\n-----BEGIN OPENSSH PRIVATE KEY-----")


def test_dgx_os_keeps_its_makers_steps_as_text_and_takes_our_disks(tmp_path):
    vendors = "version: 1\nidentity: {hostname: CHANGE_NAME}\nstorage: {layout: lvm}\nearly-commands: [first]\n"
    found = objects(tmp_path, SITE + DGX, dgx=vendors + "late-commands: ['echo <% exit %>']")
    assert [group["medium"] for group in found["hostgroups"]] == ["Rackwright small Ubuntu", "Rackwright small DGX OS"]
    answers = data(found["templates"][3]["template"])
    assert (answers["late-commands"][0], {"identity", "storage"} & set(answers)) == ("echo <%% exit %>", set())
    assert data(found["partition_tables"][1]["layout"])["early-commands"][-1] == "first"
    with pytest.raises(InvalidSiteError, match=r"dgx\.yml:5: late-commands still holds CHANGE_ME"):
        objects(tmp_path, SITE + DGX, dgx=vendors + "late-commands: [CHANGE_ME]")


@pytest.mark.captures
def test_the_stand_in_accepts_only_the_real_apis_routes_and_parameters():
    def holds(ours, real, where):
        known = {param["name"]: param for param in real}
        for param in ours:
            assert param.name in known, f"{where} {param.name}"
            assert param.kind == known[param.name]["expected_type"] or param.name.endswith("id"), (
                f"{where} {param.name}"
            )
            holds(param.params, known[param.name].get("params", []), f"{where} {param.name}")
        needed = {name for name in known if known[name]["required"]} - {"host_id"}
        assert needed <= {param.name for param in ours if param.required}, where

    resources = json.loads(gzip.decompress(APIDOC.read_bytes()))["docs"]["resources"]
    for route in description.ROUTES:
        (method,) = (method for method in resources[route.resource]["methods"] if method["name"] == route.action)
        assert (route.method, route.path) in [(api["http_method"], api["api_url"]) for api in method["apis"]]
        holds(route.params, method["params"], f"{route.resource} {route.action}")
