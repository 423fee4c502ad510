"""Filesets, policy, exports and snapshots on the owning cluster, against the lab's stand-in commands."""

import copy
import shlex
from datetime import datetime, timedelta

import pytest
from scale_world import World, lab_plan, owner_of
from sites import cli_json

from rackwright.adapters.scale import owner, stages
from rackwright.adapters.scale.shell import ScaleError
from rackwright.plan import storage_variables
from rackwright.site.scale import Owner
from rackwright.state.store import open_store


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    plan = lab_plan(tmp_path_factory.mktemp("lab") / "site")
    world = World(plan)
    world.layout(plan)
    return plan, world


@pytest.fixture
def world(built):
    return copy.deepcopy(built[1])


@pytest.fixture
def edit(tmp_path, world):
    """Converge the owner to an edited description. Return the commands, and see that a second run has none."""

    def converge(change, takeover=False):
        def whole(site):
            change(owner_of(site))
            site["takeover"] += ["storage"] * takeover

        plan = lab_plan(tmp_path / str(len(list(tmp_path.iterdir()))), whole)
        changes, _ = world.layout(plan)
        assert world.layout(plan)[0].commands == []
        world.warnings = changes.warnings
        return list(map(str, changes.commands))

    return converge


def fileset(name, **keys):
    return lambda described: described["filesets"].setdefault(name, {}).update(keys)


def test_the_policy_is_rendered_and_tested_before_it_is_installed(world):
    assert world.owner["file_system"]["policy"].splitlines()[1:] == [
        "RULE 'cool-datasets' MIGRATE FROM POOL 'data' TO POOL 'cold' LIMIT(95) FOR FILESET('datasets') "
        "WHERE (DAYS(CURRENT_TIMESTAMP) - DAYS(ACCESS_TIME)) > 180",
        "RULE 'default' SET POOL 'data'",
    ]
    assert [command.split()[-1] for command in world.changes if command.startswith("mmchpolicy")] == ["test", "yes"]


def test_quotas_follow_the_description_down_to_none(edit):
    assert edit(fileset("scratch", quota_gib=None, user_quota_gib=3)) == [
        "mmsetquota essfs1:scratch --block 0:0",
        *(f"mmsetquota essfs1:scratch --user {uid} --block 3G:3G" for uid in (2001, 2002)),
    ]


def test_a_dropped_fileset_is_reported_and_stays_but_is_no_longer_exported(edit, world):
    commands = edit(lambda described: described["filesets"].pop("datasets"))
    assert world.warnings == ["The fileset datasets is no longer described. It stays, at /gpfs/essfs1/datasets."]
    assert world.owner["file_system"]["filesets"]["datasets"]["status"] == "Linked"
    assert commands[2:] == ["mmnfs export remove /gpfs/essfs1/datasets --force", "mmsmb export remove datasets --force"]


def test_nfs_clients_are_added_changed_and_removed(edit, world):
    edit(
        fileset("datasets", nfs={"clients": ["10.77.0.0/24", "10.1.0.0/16"], "writable": True}, smb={"writable": True})
    )
    edit(fileset("datasets", nfs={"clients": ["10.1.0.0/16", "10.2.0.0/16"], "writable": True}, smb={"writable": True}))
    how = {"Access_Type": "RW", "Squash": "ROOT_SQUASH"}
    assert world.owner["ces"]["NFS"] == {"/gpfs/essfs1/datasets": {"10.1.0.0/16": how, "10.2.0.0/16": how}}
    assert world.owner["ces"]["SMB"]["datasets"]["read only"] == "no"


def test_a_compliant_mode_is_set_with_consent_and_never_lowered(edit, built, world):
    assert edit(fileset("records", worm={"mode": "compliant", "irreversible_for": "records"})) == [
        "mmchfileset essfs1 records --iam-mode compliant"
    ]
    with pytest.raises(ScaleError, match="IAM mode compliant, which cannot be lowered"):
        world.layout(built[0])


@pytest.mark.parametrize(
    ("change", "says"),
    [
        (lambda described: described.update(cluster="other.test"), "this is the Scale cluster ess.lab.test"),
        (lambda described: described.update(mount="/elsewhere"), "mounts essfs1 at /gpfs/essfs1"),
        (lambda described: described.update(gateways="prt09"), "has no node prt09"),
        (lambda described: described["protocols"].update(shared_root="/ces2"), "moving that stops every export"),
        (fileset("scratch", pool="fast"), "has no pool fast. It has: system, data, cold"),
        (fileset("scratch", path="tmp"), "moving it would stop its users"),
        (fileset("scratch", s3_copy={"bucket": "releases"}), "was not made with a copy"),
    ],
)
def test_what_cannot_be_done_is_refused_before_any_command(edit, world, change, says):
    world.changes.clear()
    with pytest.raises(ScaleError, match=says):
        edit(lambda described: (fileset("first")(described), change(described)))
    assert world.changes == []


def test_anothers_fileset_or_policy_is_taken_only_when_the_site_says_so(edit, world):
    world.ess.run("mmcrfileset", "essfs1", "theirs", "--inode-space", "new")
    with pytest.raises(ScaleError, match="did not make the fileset theirs"):
        edit(fileset("theirs"))
    world.owner["file_system"]["policy"] = "RULE 'default' SET POOL 'data'"
    with pytest.raises(ScaleError, match="a policy that Rackwright did not write"):
        edit(lambda _: None)
    assert len(edit(fileset("theirs"), takeover=True)) == 5


@pytest.mark.parametrize("shown", ["/* DEFAULT */\n/* Two\nlines */\n", "/* DEFAULT */\nNo policy file was installed."])
def test_a_policy_with_nothing_but_comments_needs_no_takeover(edit, world, shown):
    world.owner["file_system"]["policy"] = shown
    assert [command.split()[0] for command in edit(lambda _: None)] == ["mmchpolicy"] * 2
    world.owner["file_system"]["policy"] = "/* a */ RULE 'theirs' SET POOL 'data' /* b */"
    with pytest.raises(ScaleError, match="a policy that Rackwright did not write"):
        edit(lambda _: None)


@pytest.mark.parametrize("kind", ["ldap", "ad"])
def test_a_directorys_names_stay_one_word_and_its_password_is_erased(tmp_path, edit, kind):
    login = {"type": kind, "servers": "dir.test", "user": "cn=Scale Reader,dc=test", "netbios_name": "ess"}
    login |= {"base_dn": "ou=Our People,dc=test", "unix_ids": "TEST(1000-59999)"}
    plan = lab_plan(tmp_path / "new", lambda site: owner_of(site)["protocols"].update(authentication=login))
    world = World(plan)
    changes, _ = world.layout(plan)
    (command,) = (command for command in changes.commands if command.words[0] == "mmuserauth")
    assert "cn=Scale Reader,dc=test" in shlex.split(str(command))
    assert "hidden" not in changes.script() + "".join(world.ess.files.values())
    with pytest.raises(ScaleError, match="authenticate by USERDEFINED"):
        edit(lambda described: described["protocols"].update(authentication=login))


@pytest.mark.parametrize(
    ("filesets", "says"),
    [
        ({"a') DELETE /*": {}}, "expected a letter"),
        ({"a": {"path": "x; rm -r"}}, "expected a relative path"),
        ({"a": {"worm": {"mode": "compliant-plus"}}}, "To consent"),
    ],
)
def test_the_role_by_itself_refuses_what_check_would(built, world, filesets, says):
    layout = storage_variables.owner_layout(built[0], built[0].cluster.storage.scale) | {"filesets": filesets}
    with pytest.raises(ScaleError, match=says):
        stages.layout(world.ess, {"owner": layout, "client": "lab.test"}, True)


def test_snapshots_are_kept_to_their_number_and_others_are_left(built, world):
    layout = storage_variables.owner_layout(built[0], built[0].cluster.storage.scale)
    request, file_system = owner.Request(Owner.model_validate(layout), "lab.test"), lambda: world.owner["file_system"]
    world.ess.run("mmcrsnapshot", "essfs1", "datasets:before-release")
    for day in (*range(35), 34):
        changes = owner.upkeep(world.ess, request, datetime(2026, 12, 1) + timedelta(days=day), migrate=day == 3)
        world.ess.apply(changes)
    assert (changes.commands, file_system()["migrations"]) == ([], 1)
    assert sorted(file_system()["filesets"]["datasets"]["snapshots"]) == [
        "before-release",
        *(f"rackwright-daily-{day}" for day in (20261229, 20261230, 20261231, 20270101, 20270102, 20270103, 20270104)),
        *(f"rackwright-weekly-{week}" for week in ("2026w51", "2026w52", "2026w53", "2027w01")),
    ]
    file_system()["policy"] = "RULE 'purge' DELETE"
    with pytest.raises(ScaleError, match="not the described one"):
        owner.upkeep(world.ess, request, datetime(2027, 2, 1), migrate=True)


def test_the_storage_admin_is_sent_the_commands_that_a_converge_would_run(tmp_path, capsys):
    plan = lab_plan(tmp_path / "site", lambda site: site.update(state_url=str(tmp_path)))
    assert cli_json(capsys, "scale", "requests", plan.site.folder)[0] == 2
    world = World(plan)
    world.converge(plan)
    open_store(str(tmp_path)).update(stages.CLIENT_KEY, lambda _: world.clients["key"].encode())
    status, letter = cli_json(capsys, "scale", "requests", plan.site.folder)
    sent = [" ".join(words) for words in letter["commands"]]
    assert (status, sent) == (0, world.changes[world.changes.index(sent[0]) :][: len(sent)])
    assert world.changes[world.changes.index(sent[0]) + len(sent)].startswith("mmremotecluster")
    assert world.clients["key"] in letter["script"]
