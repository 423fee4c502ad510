import ast
import os
import re
from pathlib import Path

import pytest
import yaml
from awx_stand_in import KINDS, ROUTES, TOKEN, Awx
from checkouts import AUTOMATED, PLAYBOOKS, Checkout
from sites import ROOT, cli_json, edited, problems_of

from rackwright.adapters import awx as api
from rackwright.cli.main import main
from rackwright.lab.https import serve
from rackwright.operations.automation.templates import templates
from rackwright.state import pki

SOURCE = os.environ.get("RACKWRIGHT_AWX_SOURCE")


@pytest.fixture
def checkout(tmp_path):
    return Checkout(tmp_path / "clone")


@pytest.fixture
def awx(checkout, tmp_path, monkeypatch):
    ca, ca_key = pki.new_ca("a company")
    key = pki.new_key()
    (tmp_path / "pem").write_text(pki.issue(ca, ca_key, pki.public_key(key), ["localhost"]) + key)
    awx = Awx(lambda commit: awx.pushed and checkout.git("ls-tree", "-r", "--name-only", commit).split())
    awx.pushed = True
    server = serve(awx, "127.0.0.1", 0, tmp_path / "pem")
    (checkout.site / "awx.crt").write_text(ca)
    checkout.edit("awx.test", f"localhost:{server.port}\n  ca_file: awx.crt")
    checkout.commit()
    monkeypatch.setenv(api.TOKEN, f"{TOKEN}\n")
    monkeypatch.setenv("no_proxy", "localhost")
    monkeypatch.setattr(api.Api, "POLL_S", 0)
    monkeypatch.setattr(api, "RETRIES", api.RETRIES.new(backoff_factor=0))
    yield awx
    server.shutdown()


@pytest.fixture
def command(awx, checkout, capsys):
    return lambda action, *options: cli_json(capsys, "awx", action, checkout.site, *options)


def test_a_check_writes_nothing_and_a_second_apply_nothing_more(awx, command):
    status, checked = command("apply", "--check")
    assert (status, awx.writes) == (1, [])
    status, applied = command("apply")
    assert (status, applied["empty_credentials"]) == (0, ["small ssh", "small vault", "small state"])
    assert [change for change in applied["changes"] if change.startswith("add ") and "'" in change] == checked[
        "changes"
    ]
    playbooks = {template["playbook"] for template in awx.objects["job_templates"].values()}
    assert playbooks == PLAYBOOKS
    drift, (nightly,) = awx.named("job_templates", "small drift"), awx.objects["schedules"].values()
    assert (nightly["unified_job_template"], drift["job_type"], len(drift["credentials"])) == (drift["id"], "check", 3)
    assert awx.named("inventory_sources", "small")["source_path"] == "inventory/small/cluster.yml"
    awx.writes.clear()
    assert [command("apply", *options)[1]["changes"] for options in ((), ("--check",))] == [[], []]
    assert awx.writes == []


def test_a_site_with_kubernetes_is_backed_up_each_night(awx, command, monkeypatch):
    monkeypatch.setattr("rackwright.state.backups.holders", lambda _: {"kubernetes": ["mgmt1"]})
    command("apply")
    nightly = awx.named("schedules", "nightly backup")
    assert nightly["unified_job_template"] == awx.named("job_templates", "small backup")["id"]
    assert nightly["rrule"].startswith("DTSTART:20250101T023000Z ")


def test_it_undoes_edits_but_leaves_secrets_and_the_operators_own_credential(awx, command):
    command("apply")
    ssh, check = awx.named("credentials", "small ssh"), awx.named("job_templates", "small check")
    ssh["inputs"] = {"ssh_key_data": "$encrypted$"}
    own = awx.add("credentials", name="own", credential_type=ssh["credential_type"])
    check |= {"job_type": "run", "credentials": [own["id"]]}
    awx.named("job_templates", "small power")["survey"] = {}
    assert command("apply")[1]["changes"] == [
        "set job_type of job_templates 'small check'",
        "give 'small check' the credential 'small vault'",
        "give 'small check' the credential 'small state'",
        "set the survey of 'small power'",
    ]
    assert ssh["inputs"] == {"ssh_key_data": "$encrypted$"}


def test_a_fetch_that_failed_is_told_and_finished_by_the_next_run(awx, command):
    awx.pushed = False
    status, refused = command("apply")
    assert (status, "fill in the credential 'small git'" in refused["error"]) == (1, True)
    awx.pushed = True
    assert command("run")[0] == 0


def test_the_workflow_is_followed_through_an_outage(awx, checkout, capsys):
    awx.outages = 3
    assert main(["awx", "run", str(checkout.site), "--before-pulumi"]) == 0
    said = capsys.readouterr().err
    order = ("output of small check", "approve: waits for you", "output of small converge", "validate: successful")
    assert re.search(".*".join(order), said, re.DOTALL)
    assert TOKEN not in said
    assert awx.named("workflow_jobs", "small deploy")["extra_vars"]["validate_scope"] == "hosts"


@pytest.mark.parametrize(
    ("step", "converge"), [("check", "not run"), ("approve", "not run"), ("validate", "successful")]
)
def test_a_step_that_fails_ends_it(awx, command, step, converge):
    awx.ends[step] = "failed"
    status, ended = command("run")
    assert (status, ended["steps"][step], ended["steps"]["converge"]) == (1, "failed", converge)


def test_only_the_named_commit_runs(awx, checkout, command):
    assert "and not at" in command("run", "--commit", checkout.first)[1]["error"]
    assert command("run", "--commit=--help")[0] == 2
    checkout.edit("gid: 3002", "gid: 3003")
    assert "inventory/small/cluster.yml" in command("run")[1]["error"]
    assert awx.writes == []
    commit, awx.ran = checkout.commit(), checkout.first
    assert f"check ran {checkout.first}, and not {commit}" in command("run")[1]["error"]
    assert awx.named("workflow_jobs", "small deploy")["status"] == "canceled"


def test_the_commit_stays_while_a_workflow_runs(awx, checkout, command):
    held = command("apply")[1]["commit"]
    running = awx.add("workflow_jobs", name="small deploy", status="running")
    later = checkout.commit()
    assert f"still runs {held}" in command("run")[1]["error"]
    running["status"] = "failed"
    assert (command("run")[0], awx.named("projects", "small")["scm_revision"]) == (0, later)


@pytest.mark.parametrize(
    ("token", "edit", "cause"),
    [
        ("", (), "set CONTROLLER_OAUTH_TOKEN"),
        ("secret\nsecond line", (), "holds more than a token"),
        ("another", (), "gave 401"),
        (TOKEN, ("  ca_file: awx.crt\n", ""), "CERTIFICATE_VERIFY_FAILED"),
        (TOKEN, ("awx.crt", "lost.crt"), "there is no"),
        (TOKEN, ("  image:", "  organization: Other\n  image:"), "no organization 'Other'"),
    ],
)
def test_what_keeps_it_from_awx_is_named(awx, checkout, command, monkeypatch, token, edit, cause):
    monkeypatch.setenv(api.TOKEN, token)
    checkout.edit(*edit)
    checkout.commit()
    error = command("apply")[1]["error"]
    assert (cause in error, "secret" in error, awx.writes) == (True, False, [])


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (("\nssh_user: admin", ""), "log in as root"),
        (("s3://state/small", "~/state"), "new, empty home"),
        (("git@git.test:", "https://me:password@git.test/"), "no password"),
        (("  image:", "  rebuild_as: red-dev\n  image:"), "need a managed Kubernetes"),
    ],
)
def test_check_refuses_what_awx_could_not_run(tmp_path, edit, cause):
    (problem,) = problems_of(tmp_path, edited(*edit, text=AUTOMATED))
    assert cause in str(problem)


def test_each_question_sets_a_variable_that_exists():
    options = {}
    for file in ROOT.glob("roles/*/meta/argument_specs.yml"):
        for entry in yaml.safe_load(file.read_text())["argument_specs"].values():
            options |= entry["options"]
    for template in templates(ROOT):
        for question in template.survey:
            if option := options.get(question["variable"]):
                assert question.get("choices") == option.get("choices") or option["type"] == "bool"
            else:
                assert f"{{{{ {question['variable']} " in (ROOT / template.playbook).read_text()


@pytest.mark.skipif(not SOURCE, reason="RACKWRIGHT_AWX_SOURCE names no clone of AWX 24.6.1")
def test_the_stand_in_has_only_fields_and_routes_of_awx():
    tree = ast.parse(Path(SOURCE, "awx/api/serializers.py").read_text())
    classes = {node.name: node for node in tree.body if isinstance(node, ast.ClassDef)}

    def words(name):
        own = {node.value for node in ast.walk(classes[name]) if isinstance(node, ast.Constant)}
        return own.union(*(words(base.id) for base in classes[name].bases if getattr(base, "id", "") in classes))

    urls = Path(SOURCE, "awx/api/urls/urls.py").read_text()
    for kind, (serializer, fields) in KINDS.items():
        assert set(fields.split()) <= words(f"{serializer}Serializer")
        assert f"r'^{kind}/'" in urls
    for module, actions in ROUTES.items():
        own = Path(SOURCE, f"awx/api/urls/{module}.py").read_text()
        assert all(f"/{action}/$" in own or f"^{module}s/(?P<pk>[0-9]+)/{action}/$" in urls for action in actions)
