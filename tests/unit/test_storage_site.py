"""The storage sections of a description, and the modules' decisions on a node."""

import os

import pytest
from ansible_collections.rackwright.cluster.plugins.module_utils.apt import Package
from ansible_collections.rackwright.cluster.plugins.module_utils.node import RefusalError, Work
from ansible_collections.rackwright.cluster.plugins.modules import folders, preflight, scale_node
from evidence import healthy, judge
from sites import SHEET, SMALL, edited, plan_of, problems_of

from rackwright.plan.inventory import make_inventory
from rackwright.state import secrets

SCALE = edited(
    "  shared: {mount: /shared}\n",
    """\
  shared: {mount: /shared, kind: scale}
  ingest: {buckets: {data: sets/incoming}}
  scale:
    accept_licence: true
    owner:
      cluster: ess.test
      file_system: fs1
      contacts: 10.0.0.200
      pools: {hot: data, cold: tape}
      filesets:
        sets: {team: red, cold_after_days: 30}
""",
    "racks:",
    "layers: {storage: managed}\nversions: {scale: 5.2.3}\nracks:",
)
UNSAFE = ["two words", "it's", 'a"b', "a;b", "$(id)", "a\\nb", "-rf"]


def test_the_ports_and_tuning_follow_from_the_profile(tmp_path):
    variables = make_inventory(plan_of(tmp_path, SCALE)).group_variables
    settings = [variables[group]["scale_settings"] for group in ("gpu", "mgmt")]
    assert [(each["verbsRdma"], each.get("verbsPorts")) for each in settings] == [
        ("enable", "mlx5_1/1 mlx5_7/1"),
        ("disable", None),
    ]
    assert variables["layer_storage"]["scale_admin_addresses"] == ["10.0.0.10", "10.0.0.11", "10.0.0.12"]


@pytest.mark.parametrize(
    "place", ["file_system: fs1", "cluster: ess.test", "hot: data", "data: sets/incoming", "sets: {"]
)
def test_names_that_could_become_syntax_are_refused(tmp_path, place):
    for text in UNSAFE:
        quoted = "'" + text.replace("'", "''") + "'"
        typed = f"{quoted}: {{" if place.endswith("{") else f"{place.split()[0]} {quoted}"
        assert any(
            "cannot be" in problem.message for problem in problems_of(tmp_path, edited(place, typed, text=SCALE))
        )


@pytest.mark.parametrize(
    ("old", "new", "says"),
    [
        ("    accept_licence: true\n", "", "licence designation"),
        ("scale: 5.2.3", "scale: 5.2", "needs versions.scale"),
        ("scale: 5.2.3", "scale: 5.1.9, os: ubuntu-24.04", "does not build on Linux 6.8"),
        (", kind: scale", "", "of another kind"),
        ("    owner:", "    network: ipoib\n    owner:", "has no address on the network"),
        ("    owner:", "    quorum: gpu[01-02]\n    owner:", "there are 2 quorum nodes"),
        ("    owner:", "    quorum: gpu[03-05]\n    owner:", "gpu05 is no server in service"),
        ("teams:", "nodes: {'mgmt[1-2]': {state: maintenance}}\nteams:", "loses quorum"),
        ("    owner:", "    settings: {maxMBpS: }\n    owner:", "maxMBpS cannot be empty"),
        ("ess.test", "small.test", "both Scale clusters"),
        ("team: red, cold", "team: rde, cold", "unknown team"),
        ("team: red, cold", "path: a/b, cold", "no fileset is the parent"),
        ("team: red, cold", "worm: {mode: Compliant}, cold", "not even root"),
        ("team: red, cold", "worm: {mode: compliant-plus, irreversible_for: other}, cold", "not even root"),
        ("team: red, cold", "nfs: {clients: 10.0.0.0/8}, cold", "no protocol node"),
        ("team: red, cold", "s3_copy: {bucket: team-red}, cold", "no node to make the copy"),
        ("team: red, cold", "s3_copy: {bucket: data}, cold", "ingested too"),
        (", cold: tape", "", "no other pool"),
        (
            "      pools:",
            "      protocols: {nodes: p, addresses: 10.0.0.9, shared_root: /c, authentication: {type: ad}}"
            "\n      pools:",
            "needs 'servers'",
        ),
        ("data: sets/incoming", "data: sets", "is a fileset"),
        ("data: sets/incoming", "dta: in", "no team owns a bucket dta"),
        ("data: sets/incoming", "data: in, team-red: in/red", "another bucket's files"),
    ],
)
def test_mistakes_are_named(tmp_path, old, new, says):
    assert any(says in problem.message for problem in problems_of(tmp_path, edited(old, new, text=SCALE)))


def test_a_site_without_scale_has_ingest_and_no_check_of_scale(tmp_path):
    (problem,) = problems_of(tmp_path, SMALL + "layers: {storage: managed}")
    assert problem.message == "only Storage Scale can be managed"
    plan = plan_of(tmp_path, edited("  s3:", "  ingest: {}\n  s3:"), SHEET)
    inventory = make_inventory(plan)
    assert (inventory.groups["layer_storage"], len(inventory.groups["layer_ingest"])) == ([], 3)
    assert inventory.group_variables["layer_ingest"]["ingest_buckets"][0] == {
        "name": "team-red",
        "path": "ingest/red",
        "gid": 3001,
    }
    assert secrets.SCALE_KEY not in secrets.needed_to_converge(plan)
    assert {r.status.value for r in judge(plan, healthy(plan)) if r.check.startswith("scale-")} == {"not_applicable"}


def test_preflight_refuses_a_foreign_cluster_and_a_kernel_that_is_too_new(tmp_path):
    for path, text in (("etc/os-release", "ID=debian\nVERSION_ID=13"), ("var/mmfs/gen/mmsdrfs", "")):
        (tmp_path / path).parent.mkdir(parents=True)
        (tmp_path / path).write_text(text)
    given = {"layers": ["storage"], "takeover": [], "scale_limits": []}
    assert "Add 'storage'" in preflight.refusals(tmp_path, given)[0]
    limit = {"kernel_from": [1], "kernel_below": [999], "system": "", "reason": "it does not build"}
    (reason,) = preflight.refusals(tmp_path, given | {"takeover": ["storage"], "scale_limits": [limit]})
    assert reason.endswith("it does not build.")


@pytest.mark.parametrize(("is_loaded", "changes"), [(True, False), (False, True)])
def test_scale_changes_its_version_only_while_it_is_stopped(tmp_path, monkeypatch, is_loaded, changes):
    monkeypatch.setattr(scale_node, "LOADED", tmp_path if is_loaded else tmp_path / "absent")
    monkeypatch.setattr(scale_node, "KEYS", tmp_path / "keys")
    monkeypatch.setattr(scale_node.apt, "installed", lambda: {"gpfs.base": Package("5.2.3-1", True)})
    work = Work(check_mode=True)
    scale_node.converge({"version": "5.2.3.2", "edition": "da", "public_key": "k e y", "admin_addresses": ["a"]}, work)
    first = work.diffs[0]
    assert "gpfs.base=5.2.3-2" in first["after"]
    assert first["after_header"].endswith("installed packages" if changes else "awaited/scale-version.json")
    assert bool(work.warnings) != changes
    assert ("numactl" in first["after"]) == changes


def test_folders_follow_no_link_and_wait_for_their_fileset(tmp_path):
    def ensure(*paths, create=True):
        work, owner = Work(check_mode=False), {"uid": os.getuid(), "gid": os.getgid(), "mode": "0750"}
        folders.ensure(work, str(tmp_path), [{"path": p, "create": create or "/" in p, **owner} for p in paths])
        return len(work.diffs), work.warnings

    assert ensure("homes", "homes/a", create=False) == (0, [f"{tmp_path}/homes does not exist yet"])
    assert (ensure("team/in"), ensure("team/in")) == ((1, []), (0, []))
    (tmp_path / "team/link").symlink_to(tmp_path / "team")
    for path in ("team/link", "team/link/below", "../out"):
        with pytest.raises(RefusalError):
            ensure(path)
