"""The ingress proxy, and what keeps the teams apart behind it."""

import hashlib
import os
import socket
import uuid

import pytest
import requests
from botocore.exceptions import ClientError
from lab_tools import run
from user_tools import LET_IN, SEARCH, ask, pod

from rackwright.adapters.images import catalogue
from rackwright.lab import access

API = "/api/2.0/mlflow"
PATHS = {
    "mlflow": ["/", "/health", "/version", SEARCH, "/graphql"],
    "metadata": ["/v1/volumes", "/v1/me", "/metrics", "/openapi.json", "/healthz"],
    "objects": ["/", "/team-vision/", "/datasets/", "/minio/health/cluster", "/minio/v2/metrics/cluster"],
    "registry": ["/", "/v2/", "/v2/_catalog", "/v2/rackwright/probe/tags/list"],
    "inference": ["/", "/vision/any/v2"],
}


@pytest.mark.parametrize("service", PATHS)
def test_nothing_is_given_without_credentials_or_tls(service):
    for token in (None, "rwm_" + "0" * 40):
        for path in PATHS[service]:
            assert ask(service, path, token).status_code in (400, 401, 403), path
    with pytest.raises(requests.ConnectionError):
        requests.get(f"http://{service}.lab.test:443/", timeout=10)
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection((f"{service}.lab.test", 80), timeout=10)


def test_a_persons_file_opens_every_service(vision):
    assert vision.statuses() == LET_IN
    assert vision.file.stat().st_mode & 0o777 == 0o600
    assert vision.ask("metadata", "/v1/me").json() == {"team": "vision", "name": "vision-dev"}
    page = requests.get("https://mlflow.lab.test/", auth=("any", vision.token), verify=access.CA, timeout=30)
    assert "<title>MLflow</title>" in page.text


def test_a_person_has_only_their_teams_buckets(vision, speech):
    where = {"Bucket": "team-vision", "Key": f"door/{uuid.uuid4()}"}
    vision.s3().put_object(**where, Body=b"ours")
    try:
        assert vision.s3().get_object(**where)["Body"].read() == b"ours"
        with pytest.raises(ClientError, match="AccessDenied"):
            speech.s3().get_object(**where)
    finally:
        vision.s3().delete_object(**where)


def test_runs_and_artifacts_stay_within_their_team(vision, speech):
    def post(person, path, **body):
        return person.ask("mlflow", f"{API}/{path}", method="POST", json=body)

    name = uuid.uuid4().hex
    experiment = post(vision, "experiments/create", name=name).json()["experiment_id"]
    made = post(vision, "runs/create", experiment_id=experiment).json()["run"]["info"]
    file = f"/api/2.0/mlflow-artifacts/artifacts{made['artifact_uri'].partition(':')[2]}/note"
    assert vision.ask("mlflow", file, method="PUT", data=b"ours").status_code == 200
    for path, text in ((f"{API}/runs/get?run_id={made['run_id']}", made["run_name"]), (SEARCH, name), (file, "ours")):
        assert text in vision.ask("mlflow", path).text
        for headers in ({}, {"X-MLFLOW-WORKSPACE": "team-vision"}, {"X_MLFLOW_WORKSPACE": "team-vision"}):
            assert text not in speech.ask("mlflow", path, headers=headers).text
    assert speech.ask("mlflow", "/api/3.0/mlflow/workspaces").json() == {"workspaces": [{"name": "team-speech"}]}
    assert speech.ask("mlflow", "/api/3.0/mlflow/workspaces/team-vision", method="DELETE").status_code == 403


def test_a_pod_that_goes_round_the_door_gets_tls_and_is_asked_for_a_token_too(vision):
    script = f"""if True:
        import http.client, ssl
        trust = ssl.create_default_context(cafile="/site-ca/ca.crt")
        for host, path in ("mlflow.mlflow.svc:5000", "{SEARCH}"), ("metadata.metadata.svc:8750", "/v1/volumes"):
            link = http.client.HTTPSConnection(host, context=trust)
            link.request("GET", path)
            print(link.getresponse().status)
    """
    assert vision.output_of(pod(script, volumes=[{"name": "site-ca", "configMap": {"name": "site-ca"}}])).split() == [
        "401",
        "401",
    ]


def test_a_team_pushes_and_pulls_only_under_its_name(vision, speech):
    def crane(person, *arguments, check=True):
        env = {**os.environ, "DOCKER_CONFIG": str(person.folder), "SSL_CERT_FILE": str(person.ca)}
        run("crane", "auth", "login", "registry.lab.test", "-u", "me", "-p", person.token, env=env)
        return run("crane", *arguments, env=env, check=check).stdout

    image, layout = "registry.lab.test/vision/own:1", catalogue.own()["probe"].layout()
    crane(vision, "push", layout, image)
    assert crane(vision, "digest", image).startswith("sha256:")
    assert "403" in crane(speech, "manifest", image, check=False)
    assert "403" in crane(vision, "push", layout, "registry.lab.test/rackwright/probe:other", check=False)
    assert speech.ask("registry", "/v2/_catalog").status_code == 403

    content = uuid.uuid4().bytes
    digest = f"sha256:{hashlib.sha256(content).hexdigest()}"
    place = vision.ask("registry", "/v2/vision/own/blobs/uploads/", method="POST").headers["Location"]
    path = place.removeprefix("https://registry.lab.test")
    assert vision.ask("registry", f"{path}&digest={digest}", method="PUT", data=content).status_code == 201
    mount = {"mount": digest, "from": "vision/own"}
    for way in ({"params": mount}, {"data": mount}):
        assert speech.ask("registry", "/v2/speech/x/blobs/uploads/", method="POST", **way).status_code == 202
    assert speech.ask("registry", f"/v2/speech/x/blobs/{digest}").status_code == 404

    manifest = pod("print('pulled')")
    manifest["spec"]["containers"][0]["image"] = image
    assert vision.output_of(manifest) == "pulled\n"
