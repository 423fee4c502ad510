"""A person's file, and the service's side of an ingress proxy."""

import hashlib
import json
import os
import shlex
import ssl
from dataclasses import replace
from pathlib import Path

import certifi
import pytest
import urllib3

from helpers import put
from rwmeta import Denied, Invalid, login, places
from rwmeta.cli.main import main
from rwmeta.service import tokens
from rwmeta.service.stores import open_store

AUTHORITY = ssl.DER_cert_to_PEM_cert(
    ssl.create_default_context(cafile=certifi.where()).get_ca_certs(binary_form=True)[0]
)
FILE = {
    "format": 1,
    "site": "small",
    "name": "dev",
    "uid": 2001,
    "expires": "2030-01-01T00:00:00+00:00",
    "ca_certificate": AUTHORITY,
    "urls": dict.fromkeys(login.Urls.model_fields, "https://127.0.0.1:1"),
    "s3": {"access_key": "dev.0", "secret_key": "$(id) 'x'"},
    "teams": {team: {"gid": 3001, "token": f"of-{team}", "context": team} for team in ("red", "blue")},
    "kubeconfig": {},
}


def saved(content=FILE):
    Path("me.json").write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
    return Path("me.json")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_is_kept_privately_however_it_was_saved(encoding, monkeypatch):
    file = saved(json.dumps(FILE, indent=1).replace("\n", "\r\n").encode(encoding))
    person = login.store(places.home(), login.read(file), "Blue")
    assert (person.team, json.loads(person.kubeconfig.read_text())) == ("blue", {"current-context": "blue"})
    assert {path.stat().st_mode & 0o777 for path in person.kubeconfig.parent.iterdir()} == {0o600}
    monkeypatch.setenv("RWMETA_TEAM", "red")
    assert login.require(places.home()).membership.token == "of-red"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (json.dumps(FILE).encode()[:200], "line 1 column"),
        (b"[" * 100_000, "no file from"),
        (b" " * 2**21, "larger than 1 MiB"),
        (FILE | {"format": 2}, "format"),
        (FILE | {"ca_certificate": "none"}, "no certificate in PEM"),
        (FILE | {"urls": FILE["urls"] | {"metadata": "http://127.0.0.1:1"}}, "urls.metadata"),
    ],
    ids=["cut", "deep", "large", "later", "authority", "plain"],
)
def test_a_bad_file_is_named(content, cause):
    with pytest.raises(Invalid, match=f"me.json (?=.*{cause})"):
        login.read(saved(content))


def test_a_login_that_fails_keeps_the_last_and_a_logout_ends_it(capfd):
    login.store(places.home(), login.read(saved()), "blue")
    assert main(["login", str(saved(FILE | {"name": "other"}))]) == 1
    assert main(["login", "--team", "green"]) == 2
    assert "not in the team 'green', but in red, blue" in capfd.readouterr().err
    assert main(["env"]) == 0
    variables = dict(shlex.split(line)[1].split("=", 1) for line in capfd.readouterr().out.splitlines())
    assert (variables["MLFLOW_TRACKING_TOKEN"], variables["AWS_SECRET_ACCESS_KEY"]) == ("of-blue", "$(id) 'x'")
    assert (main(["logout"]), main(["jobs"])) == (0, 2)
    assert "run `rwmeta login FILE`" in capfd.readouterr().err


@pytest.mark.parametrize("arguments", [[], ["flow.yml", "--stale"]])
def test_submit_takes_a_file_or_what_is_stale(arguments, capfd):
    assert main(["submit", *arguments]) == 2
    assert "either a workflow's file or --stale" in capfd.readouterr().err


def test_declared_tokens_count_beside_the_stored_ones(laptop):
    holders = tokens.declared(saved({hashlib.sha256(b"given").hexdigest(): {"team": "blue", "name": "dev"}}))
    database = laptop.backend.database
    assert [tokens.identify(database, token, holders).name for token in ("given", laptop.tokens["red"])] == [
        "dev",
        "red-ci",
    ]
    with pytest.raises(Denied):
        tokens.identify(database, "given", {})


def test_a_caller_from_outside_gets_addresses_that_are_signed_for_there(cluster, new_bucket):
    place = new_bucket()
    outside = os.environ["AWS_ENDPOINT_URL"].replace("127.0.0.1", "localhost")
    cluster.app.state.backend = replace(cluster.backend, store=open_store(place), outside=open_store(place, outside))
    put(cluster.red, "v", "bytes")
    for proxied, host in (({}, "127.0.0.1"), ({"X-Forwarded-Proto": "https"}, "localhost")):
        headers = {"Authorization": f"Bearer {cluster.tokens['red']}", **proxied}
        url = f"{cluster.service.url}/v1/volumes/-/v/versions/1/files?locations=true"
        (file,) = urllib3.request("GET", url, headers=headers).json()["items"]
        assert f"//{host}:" in file["location"]
        assert urllib3.request("GET", file["location"]).data == b"bytes"
