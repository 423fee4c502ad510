"""These tests run under `rackwright lab exec`, on a converged lab, and leave it so."""

import re
import uuid

import boto3
import pytest
from botocore.config import Config
from lab_tools import kubectl, lab, on, require_lab, run, secrets, until
from monitoring_tools import alerts, cordoned, cordoning_codes, next_pass, wait_for_fresh_alerts
from sites import with_spare
from training_tools import NAMESPACE, helm
from user_tools import Person

from rackwright.lab import home
from rackwright.lab.faults import available


@pytest.fixture(scope="session", autouse=True)
def _inside_the_lab():
    require_lab(home.CONTAINERS)


@pytest.fixture
def mended():
    """A node that monitoring has cordoned would wait for a validation."""
    yield
    codes = {available()[name].code for name, _ in home.planted()}
    lab("mend")
    if may_cordon := codes & cordoning_codes():
        wait_for_fresh_alerts()
    until(lambda: not any("cordon" in alert["labels"] for alert in alerts()), 120, 3)
    for _ in range(2 if may_cordon else 0):  # Each pass of the service writes its metrics, and then acts.
        next_pass()
    if held := cordoned():
        kubectl("uncordon", *held)


@pytest.fixture
def drain_has_waited(tmp_path, monkeypatch):
    """Says whether a playbook has ended a try of its drain with a job still running."""
    (log := tmp_path / "ansible.log").touch()
    monkeypatch.setenv("ANSIBLE_LOG_PATH", str(log))
    return lambda: re.search("RETRYING: .*Have Kubernetes' nodes", log.read_text())


@pytest.fixture
def spare(tmp_path):
    """A site in which the spare, blank and booted, is in service."""
    lab("power", "spare01", "blank")
    yield with_spare(tmp_path / "with-spare")
    lab("power", "spare01", "off")
    kubectl("delete", "node", "spare01", "--ignore-not-found")


@pytest.fixture(scope="session")
def s3():
    keys = secrets()

    def client(user, endpoint="https://s3.lab.test:9000"):
        key = keys["minio_root" if user == "root" else f"s3_{user.replace('-', '_')}"]
        session = boto3.session.Session(user, key, region_name="us-east-1")
        return session.client("s3", endpoint_url=endpoint, config=Config(s3={"addressing_style": "path"}))

    return client


@pytest.fixture
def s3_state_url(monkeypatch):
    """A new place for a site's state. Not in team-vision, since the tests of ingest expect only their own files."""
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "team-speech")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", secrets()["s3_team_speech"])
    return f"s3://team-speech/{uuid.uuid4()}?endpoint=https://s3.lab.test:9000"


@pytest.fixture(scope="module")
def vision(tmp_path_factory):
    return Person("vision-dev", tmp_path_factory.mktemp("vision"))


@pytest.fixture(scope="module")
def speech(tmp_path_factory):
    return Person("speech-dev", tmp_path_factory.mktemp("speech"))


@pytest.fixture
def name(s3):
    """It begins the name of all that a test makes, and all that is removed afterwards."""
    name = f"test-{uuid.uuid4().hex[:6]}"
    yield name
    releases = run("helm", "list", NAMESPACE, "--short", f"--filter=^{name}").stdout.split()
    if releases:
        helm("uninstall", *releases)
    on("gpu01", f"rm -rf /shared/datasets/{name}.csv /shared/projects/vision/checkpoints/{name}*")
    store = s3("root")
    for entry in store.list_objects_v2(Bucket="team-vision", Prefix=f"{name}/").get("Contents", []):
        store.delete_object(Bucket="team-vision", Key=entry["Key"])
