import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import boto3
import pytest
from botocore.exceptions import ClientError
from lab_tools import LAB, MANAGEMENT, converge, lab, leaked, on, run, validate
from sites import lab_copy

from rackwright.base.processes import Process
from rackwright.lab import home
from rackwright.state import lock
from rackwright.state.store import open_store


def denied():
    return pytest.raises(ClientError, match="AccessDenied")


@pytest.mark.full
def test_reads_and_writes_go_on_with_one_server_stopped(s3, mended):
    vision, old, new = s3("team-vision"), os.urandom(3 * 2**20), os.urandom(3 * 2**20)
    vision.put_object(Bucket="team-vision", Key="old", Body=old)
    lab("break", "minio-stopped", "mgmt01")  # It has the service's first address.
    vision.put_object(Bucket="team-vision", Key="new", Body=new)
    assert [vision.get_object(Bucket="team-vision", Key=key)["Body"].read() for key in ("old", "new")] == [old, new]


@pytest.mark.parametrize("server", MANAGEMENT)
def test_a_wrong_secret_writes_nothing(server):
    session = boto3.session.Session("team-vision", "mistyped", region_name="us-east-1")
    client = session.client("s3", endpoint_url=f"https://{server}.data.lab.test:9000")
    with pytest.raises(ClientError, match="SignatureDoesNotMatch"):
        client.put_object(Bucket="team-vision", Key="wrong", Body=b"theirs")


def test_one_teams_key_cannot_read_anothers_bucket(s3):
    vision, speech = s3("team-vision"), s3("team-speech")
    for bucket in ("team-vision", "datasets"):
        vision.put_object(Bucket=bucket, Key="a", Body=b"ours")
    with denied():
        speech.get_object(Bucket="team-vision", Key="a")
    with denied():
        speech.list_objects_v2(Bucket="team-vision")
    assert speech.get_object(Bucket="datasets", Key="a")["Body"].read() == b"ours"
    with denied():
        speech.put_object(Bucket="datasets", Key="a", Body=b"theirs")


def test_versions_are_kept_and_locked_objects_stay(s3):
    vision, speech = s3("team-vision"), s3("team-speech")
    first = vision.put_object(Bucket="datasets", Key="v", Body=b"1")["VersionId"]
    vision.put_object(Bucket="datasets", Key="v", Body=b"2")
    assert vision.get_object(Bucket="datasets", Key="v", VersionId=first)["Body"].read() == b"1"
    with denied():
        vision.put_bucket_versioning(Bucket="datasets", VersioningConfiguration={"Status": "Suspended"})
    locked = {"Bucket": "releases", "Key": "r"}
    locked["VersionId"] = speech.put_object(**locked, Body=b"kept")["VersionId"]
    for bypass in (False, True):
        with pytest.raises(ClientError):
            speech.delete_object(**locked, BypassGovernanceRetention=bypass)
    assert speech.get_object(**locked)["Body"].read() == b"kept"


@pytest.mark.full
def test_a_change_is_pending_and_restarts_nothing_and_shows_no_secret(tmp_path, s3, mended):
    process = "systemctl show --property=MainPID minio"
    before = on("mgmt03", process)
    mc = "export MC_HOST_s=https://$MINIO_ROOT_USER:$MINIO_ROOT_PASSWORD@s3.lab.test:9000; mcli"
    on(
        "mgmt03",
        f". /etc/minio/root.env; {mc} admin user add s team-speech another-key; mcli anonymous set download s/datasets",
    )
    on("mgmt03", "echo '# by hand' >>/etc/minio/root.env; rm /etc/minio/certs/public.crt")
    mending = converge("--limit=mgmt03", "--tags=minio", "--diff", "-vvv")
    assert {"-enabled, with another key", "-(the old secret)", "--- before: anonymous access to datasets"} <= set(
        mending.diff
    )
    assert leaked(mending.output + on("mgmt03", "journalctl")) == []
    assert "PRIVATE KEY" not in mending.output
    assert s3("team-speech").list_objects_v2(Bucket="team-speech")["Name"] == "team-speech"
    assert on("mgmt03", process) == before

    def pending(folder):
        return [(entry["host"], entry["unit"]) for entry in validate(folder, "-k", "answers")[1]["pending"]]

    assert pending(tmp_path / "before") == [("mgmt03", "minio.service")]
    on("mgmt03", "systemctl restart minio")
    assert pending(tmp_path / "after") == []


@pytest.mark.full
def test_a_team_that_leaves_loses_its_key_and_keeps_its_bucket(tmp_path, s3):
    def add_team(site):
        site["teams"]["passing"] = {"gid": 3003}
        site.update(secrets_file="secrets.yml", state_url=str(tmp_path / "state"))

    site = lab_copy(tmp_path / "site", add_team)
    shutil.copy(home.site().secrets_path, site)
    assert "s3_team_passing" in run("rackwright", "secrets", "init", site).stdout
    assert "--- before: user team-passing" in converge("--tags=minio", "--limit=mgmt01", "--diff", site=site).diff
    leaving = converge("--tags=minio", "--limit=mgmt01", "--diff")
    assert "+removed, with its policy" in leaving.diff
    assert leaving.says("Bucket team-passing is not in the description. It is kept.")
    s3("root").delete_bucket(Bucket="team-passing")


def test_a_sites_state_can_live_in_s3(tmp_path, s3_state_url):
    store = open_store(s3_state_url)
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda _: store.update("n", lambda old: (old or b"") + b"x"), range(12)))
    assert store.read("n") == b"x" * 12

    site = lab_copy(tmp_path / "site", lambda site: site.update(state_url=s3_state_url), LAB)
    run("rackwright", "hostkeys", "scan", site)
    elsewhere = replace(Process.of(os.getpid()), id_space="another controller")
    lock.take(store, elsewhere)
    assert converge("--limit=gpu01", "--tags=ca", site=site, check=False).says("the site is locked")
    lock.release(store, elsewhere)
    assert converge("--limit=gpu01", "--tags=ca", site=site).changed == {}
