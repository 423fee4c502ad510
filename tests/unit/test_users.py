"""Who the people are, what they get, and what their leaving ends."""

import subprocess
from dataclasses import replace

import pytest
from ansible_collections.rackwright.cluster.plugins.module_utils.node import RefusalError
from ansible_collections.rackwright.cluster.plugins.modules import directory_members as members
from evidence import SITE
from sites import SHEET, cli_json, edited, plan_of, problems_of

from rackwright.base.errors import RackwrightError, UsageError
from rackwright.plan import door, users
from rackwright.plan.inventory import make_inventory
from rackwright.plan.requests import dns_records
from rackwright.state import pki, secrets, trust
from rackwright.state import users as roster

DEV = "red-dev: {uid: 2001, teams: red}"
DIRECTORY = "access:\n  directory: {servers: LDAPS://ldap.small.test, base_dn: 'dc=small,dc=test'}\n"


@pytest.fixture
def site(tmp_path):
    def plan(user=DEV, more=""):
        text = edited(DEV, user, "/nonexistent/state", str(tmp_path / "state"), text=SITE)
        return plan_of(tmp_path / "site", text + more, SHEET)

    return plan


def credentials(plan):
    """Of red-dev, in the team red."""
    person = roster.member(plan, "red-dev")
    (tenant,) = (tenant for tenant in users.tenants(plan, [person]) if tenant.person and tenant.team == "red")
    return {tenant.token("key"), person.s3_secret("key"), person.access_key, person.account}


def converged(plan, found=None):
    roster.record(plan, found, write=True)
    return plan


def test_credentials_last_while_teams_are_only_added(site):
    first = credentials(site())
    assert credentials(converged(site())) == first
    assert credentials(converged(site("red-dev: {uid: 2001, teams: [red, blue]}"))) == first


@pytest.mark.parametrize(
    "meanwhile", ["other: {uid: 2001}", "red-dev: {uid: 2001}", "red-dev: {uid: 2001, teams: blue}"]
)
def test_one_who_comes_back_gets_none_of_their_old_credentials(site, meanwhile):
    first = credentials(converged(site()))
    converged(site(meanwhile))
    foreseen = credentials(site())
    assert not foreseen & first
    assert credentials(converged(site())) == foreseen


def test_another_person_with_the_same_uid_has_another_account(site):
    assert roster.member(site("new: {uid: 2001, teams: red}"), "new").account not in credentials(site())


def test_a_check_records_nothing(site, tmp_path):
    before, now = roster.record(site(), None, write=False)
    assert (before, [person.name for person in now]) == ([], ["red-dev"])
    assert not (tmp_path / "state").exists()


def test_revoking_changes_every_credential_and_a_misspelt_name_is_told(site):
    first = credentials(converged(site()))
    roster.revoke(site(), "red-dev")
    assert not credentials(converged(site())) & first
    with pytest.raises(UsageError, match=r"'red-deb' is in no team\. .*red-dev"):
        roster.member(site(), "red-deb")


@pytest.mark.parametrize("content", ["{", "[]", '{"format": 2}'])
def test_a_record_that_cannot_be_read_is_named_and_kept(site, tmp_path, content):
    converged(site())
    (tmp_path / "state/people.json").write_text(content)
    with pytest.raises(RackwrightError, match=r"cannot read people\.json"):
        converged(site())
    assert (tmp_path / "state/people.json").read_text() == content


def test_a_person_has_a_seat_and_the_buckets_of_each_team(site):
    plan = site("a.b_c: {uid: 2001, teams: [red, blue, red]}\n  idle: {uid: 2002}")
    everyone = roster.everyone(plan)
    tenants = {tenant.namespace: (tenant.uid, users.groups(plan, tenant)) for tenant in users.tenants(plan, everyone)}
    assert tenants == {
        "team-red": (3001, [3001]),
        "team-blue": (3002, [3002]),
        "user-2001-blue": (2001, [3002, 2001, 3001]),
        "user-2001-red": (2001, [3001, 2001, 3002]),
    }
    assert len({tenant.token("key") for tenant in users.tenants(plan, everyone)}) == 4
    assert users.s3_users(plan, everyone) == [
        {"name": "a.b_c.0", "writes": ["data", "team-blue", "team-red"], "reads": []}
    ]
    assert [home["path"] for home in users.homes(plan, everyone)] == ["homes/a.b_c", "homes/idle"]


def test_a_directorys_people_are_those_of_the_last_converge_less_the_odd_ones(site):
    plan = site("admin: {uid: 2001}", DIRECTORY)
    entries = {"good": 5001, "twin": 5001, "Big Name": 5002, "admin": 5003, "system": 0, "as-team": 3001}
    found, left_out = roster.from_directory(
        plan, [{"name": name, "uid": uid, "gid": 0, "teams": ["red"]} for name, uid in entries.items()]
    )
    assert found == [users.Person("good", 5001, 5001, ("red",))]
    assert len(left_out) == 5
    assert "twin of the directory is left out: the id 5001 is that of good" in left_out
    assert [person.name for person in roster.everyone(converged(plan, found))] == ["admin", "good"]
    assert [person.name for person in roster.everyone(converged(plan, []))] == ["admin"]
    variables = make_inventory(plan).group_variables["all"]
    assert variables["directory_servers"] == ["ldaps://ldap.small.test"]
    assert not any(group["create"] for group in variables["base_groups"])


@pytest.mark.parametrize(
    ("answers", "outcome"),
    [
        ({}, [{"name": "a", "uid": 5001, "gid": 100, "teams": ["red"]}]),
        ({"sssctl": "Online status: Offline"}, None),
        ({"group": ""}, "has no POSIX group red"),
        ({"group": "red:*:7:a"}, "has the gid 7 in the directory, and not 3001"),
    ],
)
def test_members_come_only_from_a_directory_that_answers_and_agrees(monkeypatch, answers, outcome):
    said = {"sssctl": "Online status: Online", "group": "red:*:3001:a,gone", "passwd": "a:*:5001:100:::"} | answers

    def run(command, **_):
        return subprocess.CompletedProcess(command, 0, next((said[word] for word in command if word in said), ""))

    monkeypatch.setattr(members, "run", run)
    if isinstance(outcome, str):
        with pytest.raises(RefusalError, match=outcome):
            members.members({"red": 3001})
    else:
        assert members.members({"red": 3001}) == outcome


@pytest.mark.parametrize(
    ("pair", "more", "message"),
    [
        ((), DIRECTORY, "the teams' members come from the directory"),
        ((DEV, "{}"), DIRECTORY.replace("dc=test", "dc=test\n\n    [pam]"), "base_dn cannot be"),
        ((), "access: {oidc: {issuer: 'http://id.test', client_id: a}}", "issuer cannot be"),
        (("teams:\n", "teams:\n  rackwright: {gid: 3003}\n"), "", "holds the site's own"),
        (("teams:\n", "teams:\n  a--b: {gid: 3003}\n"), "", "two hyphens"),
        (("red: {gid: 3001", "red: {folder: homes/red, gid: 3001"), "", "lies within that of the homes"),
    ],
)
def test_a_mistake_is_named(tmp_path, pair, more, message):
    (problem,) = problems_of(tmp_path, edited(*pair, text=SITE) + more, SHEET)
    assert message in problem.message


def test_the_doors_names_lead_to_the_shared_address_unless_it_is_off(site):
    plan = site()
    records = {record["name"]: record["address"] for record in dns_records(plan)}
    assert [records[name] for name in door.names(plan).values()] == ["10.0.0.9"] * 5
    closed = plan.cluster.model_copy(update={"layers": plan.cluster.layers.model_copy(update={"door": "off"})})
    assert door.urls(replace(plan, cluster=closed)) == {}


def test_a_certificate_that_clients_would_refuse_is_refused_first(site):
    plan, key, ca = site(more="access: {own_certificate: true}"), pki.new_key(), pki.new_ca("a company")
    assert secrets.DOOR in secrets.supplied(plan)

    def chain(name="*.small.test", days=9):
        return pki.issue(*ca, pki.public_key(key), [name], days)

    assert trust.door_certificate(plan, chain() + key)
    for pem, cause in (
        (chain(), "its key without a password"),
        (chain("mlflow.small.test") + key, r"not for metadata\.small\.test"),
        (chain() + pki.new_key(), "not that of its first certificate"),
        (chain(days=-0.5) + key, "expired"),
    ):
        with pytest.raises(UsageError, match=cause):
            trust.door_certificate(plan, pem)


def test_a_providers_authority_is_read_as_it_was_saved(site):
    plan = site(more="access: {oidc: {issuer: 'https://id.test/a', client_id: k8s, ca_file: id.crt}}")
    file, (certificate, _) = plan.site.folder / "id.crt", pki.new_ca("a company")
    with pytest.raises(UsageError, match=r"access\.oidc\.ca_file: .*No such file"):
        trust.issuers(plan)
    file.write_bytes(b"0\x82")
    with pytest.raises(UsageError, match="no certificate in PEM"):
        trust.issuers(plan)
    file.write_text("\ufeffSubject: a company\r\n" + certificate.replace("\n", "\r\n"))
    (entry,) = trust.issuers(plan)
    assert entry["issuer"] == {"url": "https://id.test/a", "audiences": ["k8s"], "certificateAuthority": certificate}


def test_the_command_lists_the_members(site, capsys):
    status, answer = cli_json(capsys, "people", "list", site().site.folder)
    assert (status, [person["name"] for person in answer["people"]]) == (0, ["red-dev"])
