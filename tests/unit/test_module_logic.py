"""The modules' decisions. What they do to a real node is tested in the lab."""

import json
import subprocess
from pathlib import Path

import pytest
import yaml
from ansible_collections.rackwright.cluster.plugins.filter.netplan import netplan
from ansible_collections.rackwright.cluster.plugins.module_utils.node import RefusalError, Work
from ansible_collections.rackwright.cluster.plugins.modules import accounts, drives, minio, preflight
from jinja2 import Template
from sites import ROOT


class TestPreflight:
    @pytest.fixture(autouse=True)
    def _node(self, tmp_path):
        self.root = tmp_path
        self.write("etc/os-release", 'ID=ubuntu\nVERSION_ID="24.04"\n')
        self.write("sys/class/net/eno1")
        self.write("etc/netplan/60-rackwright.yaml")
        self.write("etc/network/interfaces", "iface lo inet loopback\n")

    def write(self, path, text=""):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_text(text)

    def refusals(self, **params):
        given = {"layers": ["ethernet", "minio"], "takeover": [], "ports": ["eno1"], "minio_drives": 6}
        return preflight.refusals(self.root, {**given, "minio_mount": "/srv/minio", **params})

    @pytest.mark.parametrize(
        ("path", "text", "says", "cure"),
        [
            ("etc/os-release", 'ID="rhel"\nVERSION_ID="9.4"', "rhel-9.4 is not supported", None),
            ("etc/netplan/01-netcfg.yaml", "", "01-netcfg.yaml", {"takeover": ["ethernet"]}),
            ("etc/network/interfaces", "iface eno1 inet dhcp", "ifupdown", {"layers": []}),
            ("lib/systemd/system/minio.service", "", "Add 'minio'", {"takeover": ["minio"]}),
            (
                "srv/minio/1/.minio.sys/format.json",
                json.dumps({"xl": {"sets": [[1] * 8]}}),
                "8 drives",
                {"minio_drives": 8},
            ),
        ],
    )
    def test_refusals(self, path, text, says, cure):
        assert self.refusals() == []
        self.write(path, text)
        (reason,) = self.refusals()
        assert says in reason
        assert cure is None or self.refusals(**cure) == []

    def test_a_foreign_ofed_is_in_the_way_only_of_doca(self):
        self.write("usr/bin/ofed_info")
        assert self.refusals(layers=["infiniband"], infiniband_driver="inbox") == []
        assert "Add 'infiniband'" in self.refusals(layers=["infiniband"], infiniband_driver="doca-ofed")[0]
        assert self.refusals(layers=["infiniband"], infiniband_driver="doca-ofed", takeover=["infiniband"]) == []

    @pytest.mark.parametrize(
        ("driver", "selection", "is_foreign"),
        [("inbox", "install", True), ("inbox", "hold", False), ("doca-ofed", "install", False)],
    )
    def test_a_converge_with_inbox_does_not_make_an_ofed_ours(self, driver, selection, is_foreign):
        template = Template((ROOT / "roles/infiniband/templates/modules-load.conf.j2").read_text())
        self.write("etc/modules-load.d/rackwright-infiniband.conf", template.render(infiniband_driver=driver))
        self.write("var/lib/dpkg/status", f"Package: doca-ofed\nStatus: {selection} ok installed\n")
        self.write("usr/bin/ofed_info")
        assert bool(self.refusals(layers=["infiniband"], infiniband_driver="doca-ofed")) == is_foreign

    def test_a_missing_port_lists_the_real_ones(self):
        assert self.refusals(ports=["eno9"]) == ["There is no port eno9. Set the group's 'interfaces' from: eno1."]


def test_an_id_is_never_changed_or_shared():
    found = {"ops": 1000, "old": 2001}
    assert accounts.conflicts("user", {"ops": 1000, "new": 2002}, found) == []
    assert accounts.conflicts("user", {"ops": 1001, "new": 2001}, found) == [
        "user ops has id 1000 on this node, not 1001",
        "id 2001, wanted for user new, belongs to old on this node",
    ]


SUDO = '"ops" ALL=(ALL) NOPASSWD:ALL\n'


@pytest.mark.parametrize(
    ("users", "leaving", "sudoers"),
    [({}, ["ops"], SUDO), ({"ops": {"ssh_keys": ["k"]}}, [], "%wheel ALL=ALL"), ({"ops": {"ssh_keys": []}}, [], SUDO)],
    ids=["removed", "loses sudo", "loses keys"],
)
def test_the_operator_cannot_be_locked_out(tmp_path, monkeypatch, users, leaving, sudoers):
    monkeypatch.setenv("SUDO_USER", "ops")
    monkeypatch.setattr(accounts, "KEYS", tmp_path)
    monkeypatch.setattr(accounts, "SUDOERS", tmp_path / "sudoers")
    (tmp_path / "ops").write_text("k\n")
    (tmp_path / "sudoers").write_text(SUDO)
    accounts._refuse_lock_out({"ops": {"ssh_keys": ["new"]}}, [], SUDO)
    with pytest.raises(RefusalError, match="ops"):
        accounts._refuse_lock_out(users, leaving, sudoers)


class TestDrives:
    """With stand-ins for blkid, mdadm and mkfs."""

    @pytest.fixture(autouse=True)
    def _node(self, tmp_path, monkeypatch):
        self.mount, self.labels, self.used, self.commands = tmp_path / "mount", {}, {}, []
        monkeypatch.setattr(drives, "STATE", tmp_path)
        monkeypatch.setattr(drives, "_labelled", lambda _: self.labels)
        monkeypatch.setattr(drives, "holds_data", self.used.get)
        monkeypatch.setattr(drives, "run", self.run)
        monkeypatch.setattr("os.fchown", lambda *_: None)

    def run(self, command, **_):
        self.commands.append(command)
        if command[-1] == "/dev/dies":
            raise KeyboardInterrupt
        return subprocess.CompletedProcess(command, 0)

    def discover(self, layout, disks=("/dev/a", "/dev/b")):
        return drives._discover({"disks": list(disks), "label": "x", "mount": str(self.mount), "layout": layout})

    def test_several_drives_are_striped(self):
        (volume,) = self.discover("striped")
        assert drives._format(volume) == "/dev/md/x"
        assert [command[0] for command in self.commands] == ["mdadm", "udevadm", "mkfs.xfs"]
        assert self.commands[0][-4:] == ["--level=0", "--raid-devices=2", "/dev/a", "/dev/b"]

    @pytest.mark.parametrize("layout", ["each", "striped"])
    def test_one_used_drive_refuses_them_all(self, layout):
        self.used["/dev/b"] = "holds ext4"
        with pytest.raises(RefusalError, match="/dev/b holds ext4"):
            self.discover(layout)

    def test_a_replacement_is_found_though_the_drives_were_renamed(self):
        self.labels["x-2"] = "/dev/a"
        assert [(volume.device, volume.disks) for volume in self.discover("each")] == [
            (None, ["/dev/b"]),
            ("/dev/a", []),
        ]

    def test_files_under_the_mount_point_are_not_hidden(self):
        (self.mount / "work").mkdir(parents=True)
        with pytest.raises(RefusalError, match="would hide"):
            self.discover("striped")

    def test_a_format_that_was_cut_off_is_done_again(self):
        with pytest.raises(KeyboardInterrupt):
            drives._format(self.discover("each", ["/dev/dies"])[0])
        self.used["/dev/dies"] = "holds data of an unknown kind"
        assert self.discover("each", ["/dev/dies"])[0].disks == ["/dev/dies"]
        self.used["/dev/dies"] = "holds ext4"
        with pytest.raises(RefusalError, match="ext4"):
            self.discover("each", ["/dev/dies"])


def test_fstab_keeps_every_other_line():
    table = (
        "# /raid is below\nUUID=1 / ext4 defaults 0 1\nUUID=2 /raid xfs defaults 0 0\nUUID=3 /raid2 xfs defaults 0 0\n"
    )
    assert drives.fstab_with(table, Path("/raid"), "new") == table.replace("UUID=2 /raid xfs defaults 0 0", "new")
    assert drives.fstab_with(table, Path("/other"), "new") == table + "new\n"


def test_a_teams_policy_names_only_its_buckets_and_no_setting():
    writes, reads = minio.policy_for({"writes": ["own"], "reads": ["lent"]})["Statement"]
    assert writes["Resource"] == ["arn:aws:s3:::own", "arn:aws:s3:::own/*"]
    assert all(action.startswith(("s3:Get", "s3:List")) for action in reads["Action"])
    assert not any(word in action for action in writes["Action"] for word in ("*", "PutBucket", "Bypass"))


class TestNewMinio:
    @pytest.fixture(autouse=True)
    def _client(self, monkeypatch):
        self.calls, self.buckets, self.uptime_after, self.state = [], [], 0, "online"
        monkeypatch.setattr(minio, "_trouble", lambda params, seconds: None)
        monkeypatch.setattr(minio, "_DRIVE_ROUND_SECONDS", 0)
        monkeypatch.setattr(minio, "_converge_bucket", lambda *arguments: self.calls.append("bucket"))
        monkeypatch.setattr(minio.Client, "__call__", lambda mc, *words: self.answer(" ".join(words)))

    def answer(self, command):
        if command == "admin service restart s3":
            self.calls.append("restart")
        second = {"endpoint": "s2:9000", "state": self.state, "uptime": self.uptime_after if self.calls else 60}
        servers = [{"endpoint": "s1:9000", "state": "online"}, second]
        return {"ls s3": self.buckets, "admin info s3": [{"info": {"servers": servers}}]}.get(command, [])

    def converge(self, check_mode=False):
        params = {"address": "s1:9000", "buckets": [{"name": "own"}], "users": [], "wait_seconds": 0}
        minio.converge(params, work := Work(check_mode))
        return [diff["after"] for diff in work.diffs]

    def test_it_is_restarted_before_its_first_bucket(self):
        assert (self.converge(), self.calls) == (["restarted\n"], ["restart", "bucket"])

    def test_check_mode_only_says_so(self):
        assert (self.converge(check_mode=True), self.calls) == (["restarted\n"], ["bucket"])

    def test_one_with_any_bucket_is_not_restarted(self):
        self.buckets = [{"key": "other/"}]
        assert (self.converge(), self.calls) == ([], ["bucket"])

    def test_a_server_that_is_missing_is_named(self):
        self.state = "offline"
        with pytest.raises(RefusalError, match="s2:9000 is offline"):
            self.converge()
        assert self.calls == []

    def test_a_server_that_is_online_and_not_ready_is_named(self, monkeypatch):
        monkeypatch.setattr(minio, "_trouble", lambda params, seconds: {"s2:9000": "503"}.get(params["address"]))
        with pytest.raises(RefusalError, match="At s2:9000: 503"):
            self.converge()
        assert self.calls == ["restart"]

    def test_a_server_that_did_not_restart_is_named(self):
        self.uptime_after = 60
        with pytest.raises(RefusalError, match="s2:9000 is not restarted"):
            self.converge()
        assert self.calls == ["restart"]


def test_networks_on_the_same_ports_share_a_bond():
    ports = ["eno1", "eno2"]
    management = {"name": "management", "ports": ports, "address": "10.0.0.2/24", "gateway": "10.0.0.1"}
    data = {"name": "data", "ports": ports[::-1], "address": "10.0.2.2/24", "vlan": 32, "mtu": 9000}
    network = yaml.safe_load(netplan([management, data], ["10.0.0.53"], ["a.test"]))["network"]
    assert network["vlans"] == {
        "vlan32": {"id": 32, "link": "bond-management", "mtu": 9000, "addresses": ["10.0.2.2/24"]}
    }
    (bond,) = network["bonds"].values()
    assert (bond["interfaces"], bond["mtu"], bond["addresses"]) == (ports, 9000, ["10.0.0.2/24"])
    assert "addresses" not in network["ethernets"]["eno1"]
