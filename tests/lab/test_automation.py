"""The playbooks as AWX runs them, through ansible-runner, and the pipeline's last step."""

import json
import re

import pytest
from awx_jobs import Jobs
from lab_tools import Converge, lab, leaked, run
from sites import lab_copy

from rackwright.lab import home
from rackwright.state.vault import Vault

pytestmark = pytest.mark.full
SECTION = {
    "awx_url": "https://awx.test",
    "repository": "git@git.test:ops.git",
    "image": "ee",
    "rebuild_as": "speech-dev",
}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    return lab_copy(tmp_path_factory.mktemp("awx") / "site", lambda site: site.update(automation=SECTION))


@pytest.fixture(scope="module")
def jobs(site):
    return Jobs(site.with_name("runner"), site, home.VAULT_PASSWORD.read_text())


def test_the_site_converges_with_no_change_and_no_event_holds_a_secret(jobs):
    done = Converge(*jobs.run("site.yml"))
    assert (done.status, done.changed) == (0, {}), done.output[-6000:]
    assert done.says("PLAY [Ingress proxy]")
    events = "".join(file.read_text() for file in jobs.folder.glob("artifacts/*/job_events/*.json"))
    assert ("rackwright.cluster.minio" in events, leaked(events + json.dumps(jobs.stored))) == (True, [])


def test_the_drift_run_fails_on_the_host_that_differs_from_a_vaulted_variable(jobs, site):
    file = site / "host_vars/gpu02/vault.yml"
    Vault(str(home.VAULT_PASSWORD)).write(file, {"ethernet_dns_servers": ["10.77.0.11"]})
    try:
        done = Converge(*jobs.run("playbooks/drift.yml", "--check -t ethernet -l gpu01,gpu02"))
    finally:
        file.unlink()
    assert (done.status, re.findall(r"^fatal: \[(\w+)\]", done.output, re.MULTILINE)) == (2, ["gpu02"]), done.output
    assert done.says("differs from the description in: ethernet")


def test_validation_passes_and_then_names_a_fault(jobs, mended, tmp_path):
    done = Converge(*jobs.run("playbooks/validate.yml", validate_scope="hosts", validate_report_dir=str(tmp_path)))
    assert (done.status, done.says("lab passed a PARTIAL validation at the level quick")) == (0, True), done.output
    assert "node-ready" not in {
        result["check"] for result in json.loads((tmp_path / "report.json").read_text())["results"]
    }
    lab("break", "door-stopped")
    done = Converge(*jobs.run("playbooks/validate.yml", validate_report_dir=str(tmp_path / "next")))
    assert (done.status, done.says("[door."), done.says("lab is NOT accepted")) == (2, True, True), done.output


def test_stale_work_is_looked_for_as_a_member(site):
    said = run("rackwright", "rebuild", site).stdout
    assert all(words in said for words in ("You are speech-dev", "Nothing is stale", "speech  is up to date"))
