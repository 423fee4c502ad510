"""A network boot as the Foreman stand-in serves it: DHCP, GRUB's config, our templates and the installer's report."""

import re
import subprocess

import pytest
import requests
import yaml
from sites import edited, plan_of

from rackwright.adapters.foreman.objects import site_objects
from rackwright.lab import https
from rackwright.lab.stand_ins.foreman import proxy, server
from rackwright.lab.stand_ins.foreman.proxy import Reservation
from rackwright.lab.stand_ins.foreman.records import opened

MAC, FOLDER = "02:00:00:00:00:0a", "host-config/02-00-00-00-00-0a/grub2"
SITE = edited(
    *("    racks: m1\n", "    racks: m1\n    system_disks: /dev/sda\n"),
    *("    per_rack", "    system_disks: /dev/sda\n    per_rack"),
)
SITE += """\
ssh_user: ops
versions: {os: ubuntu-24.04}
layers: {bmc: managed}
foreman: {url: "https://foreman.test", medium: "http://mirror.test/noble", authorized_keys: keys}
"""


class Foreman:
    """The stand-in on loopback, with one host and the site's templates."""

    def __init__(self, folder):
        self.file, self.changes = folder / "foreman.json", []
        self.server = https.serve(server.application(self.file, "x", self.changes.append), "127.0.0.1", 0, None)
        self.url, self.web = f"http://127.0.0.1:{self.server.port}", requests.Session()
        self.web.trust_env = False
        (folder / "keys").write_text(f"ssh-ed25519 {'A' * 68}")
        objects = site_objects(plan_of(folder, SITE).site, "typed")
        with opened(self.file) as records:
            records.create("ptables", objects["partition_tables"][0])
            records.create("operatingsystems", {"name": "Ubuntu", "major": "24.04", "ptable_ids": [1]})
            records.create("media", {**objects["media"][0], "operatingsystem_ids": [1]})
            for entry in objects["templates"]:
                template, kind = (
                    records.create("provisioning_templates", entry),
                    records.find("template_kinds", entry["kind"]),
                )
                default = {"operatingsystem_id": 1, "template_kind_id": kind["id"]}
                records.create("os_default_templates", {**default, "provisioning_template_id": template["id"]})
            records.create(
                "subnets", {"name": "s", "network": "10.0.0.0", "mask": 16, "dhcp_id": 1, "tftp_id": 1, "bmc_id": 1}
            )
            system = {"operatingsystem_id": 1, "medium_id": 1, "ptable_id": 1}
            records.create("hostgroups", {"name": "g", **system, "pxe_loader": objects["hostgroups"][0]["pxe_loader"]})
            bmc = {"type": "bmc", "provider": "Redfish", "name": "gpu01.bmc.small.test"}
            interfaces = [
                {"mac": MAC, "ip": "10.0.0.101", "subnet_id": 1, "provision": True},
                {"mac": "02:00:00:00:00:0b", "ip": "10.0.1.101", "subnet_id": 1, **bmc},
            ]
            host = {"name": "gpu01.small.test", "hostgroup_id": 1, "managed": True, "root_pass": "12345678"}
            records.create("hosts", {**host, "interfaces_attributes": interfaces})

    def update(self, **values):
        with opened(self.file) as records:
            return records.update("hosts", records.find("hosts", 1), values)

    def ask(self, function, *arguments):
        with opened(self.file) as records:
            return function(records, *arguments)

    def menu(self):
        return self.ask(proxy.grub_configs, self.url)[f"{FOLDER}/grub.cfg"]

    def seed(self, name):
        return yaml.safe_load(self.web.get(re.search('"ds=nocloud-net;s=(.*?)"', self.menu())[1] + name).text)


@pytest.fixture
def foreman(tmp_path):
    foreman = Foreman(tmp_path)
    yield foreman
    foreman.server.shutdown()


def test_a_host_is_sent_to_shim_and_its_bmc_gets_only_an_address(foreman):
    assert foreman.ask(proxy.reservations) == [
        Reservation(MAC, "10.0.0.101", "gpu01.small.test", f"{FOLDER}/boot-sb.efi"),
        Reservation("02:00:00:00:00:0b", "10.0.1.101", "gpu01.bmc.small.test", None),
    ]
    links = foreman.ask(proxy.loader_links)
    assert [links[f"{FOLDER}/{name}"] for name in ("boot-sb.efi", "grubx64.efi")] == [
        "grub2/shimx64.efi",
        "grub2/grubx64.efi",
    ]


@pytest.mark.parametrize(("loader", "file"), [("Grub2 UEFI", f"{FOLDER}/boot.efi"), ("None", None)])
def test_the_boot_file_follows_the_hosts_own_loader(foreman, loader, file):
    foreman.update(pxe_loader=loader)
    assert foreman.ask(proxy.reservations)[0].boot_file == file


def test_an_unmanaged_host_gets_nothing(foreman):
    foreman.update(managed=False)
    assert (foreman.ask(proxy.reservations), foreman.ask(proxy.grub_configs, foreman.url)) == ([], {})


def test_grub_starts_the_installer_only_while_the_host_is_set_to_build(foreman):
    names = ("grub.cfg-01-02-00-00-00-00-0a", f"grub.cfg-{MAC}")
    paths = [f"{FOLDER}/grub.cfg", *(f"{folder}/{name}" for folder in (FOLDER, "grub2") for name in names)]
    assert foreman.ask(proxy.grub_configs, foreman.url) == dict.fromkeys(paths, proxy.LOCAL_BOOT)
    assert foreman.ask(proxy.boot_files) == {}
    foreman.update(build=True)
    kernel, options, initrd = re.search(r"linux (\S+) (.*)\n +initrd (\S+)", foreman.menu()).groups()
    casper = "http://mirror.test/noble/casper"
    assert foreman.ask(proxy.boot_files) == {kernel: f"{casper}/vmlinuz", initrd: f"{casper}/initrd"}
    assert re.fullmatch(r"boot/rackwright-small-ubuntu-\w{12}-vmlinuz", kernel)
    assert {"autoinstall", "url=http://mirror.test/noble.iso", "console=ttyS0,115200n8"} < set(options.split())
    assert foreman.seed("meta-data")["local-hostname"] == "gpu01.small.test"
    assert foreman.seed("user-data")["autoinstall"]["user-data"]["hostname"] == "gpu01"


@pytest.mark.parametrize(("stage", "status"), [("late-commands", 0), ("error-commands", 3)])
def test_the_installers_own_command_tells_foreman_how_it_ended(tmp_path, foreman, stage, status):
    foreman.update(build=True)
    command = foreman.seed("user-data")["autoinstall"][stage][-1].replace("/run/", "./")
    assert subprocess.run(["sh", "-c", command], cwd=tmp_path).returncode == 0
    host = foreman.update()
    assert (host["build"], host["build_status"], bool(host["installed_at"])) == (False, status, True)
    assert (foreman.menu(), len(foreman.changes)) == (proxy.LOCAL_BOOT, 1)
    assert subprocess.run(["sh", "-c", command], cwd=tmp_path).returncode, "the token outlived its build"


def test_a_failure_with_no_text_counts_as_built(foreman):
    foreman.web.post(f"{foreman.url}/unattended/failed?token={foreman.update(build=True)['token']}", data="\n")
    assert (foreman.update()["build"], foreman.update()["build_status"]) == (False, 0)


def test_a_token_is_made_only_when_a_build_starts(foreman):
    tokens = [foreman.update(build=build)["token"] for build in (True, True, False, True)]
    assert (tokens[1], tokens[2], len(set(tokens))) == (tokens[0], None, 3)


def test_user_data_is_served_outside_a_build_but_without_a_token(foreman):
    answer = foreman.web.get(f"{foreman.url}/userdata/{MAC}/user-data")
    assert (answer.status_code, "token=" in answer.text) == (200, False)
    assert foreman.web.get(f"{foreman.url}/userdata/02:00:00:00:00:0b/user-data").status_code == 404
