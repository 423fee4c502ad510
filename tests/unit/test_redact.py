import base64
from urllib.parse import quote

import pytest

from rackwright.operations.redact import MARK, redactor
from rackwright.state import pki, secrets

KEY = pki.new_key()
REDACT = redactor(["a b/c+secret", "ACCESS:the-s3-half", KEY, ""])


@pytest.mark.parametrize(
    ("template", "secret"),
    [
        ("said {} twice", "a b/c+secret"),
        ("GET /?x={}", quote("a b/c+secret", safe="")),
        ("data {}", base64.b64encode(b"a b/c+secret").decode()),
        ("signed with {}", "the-s3-half"),
        pytest.param("unit[7]: {}", KEY.splitlines()[2], id="a line of a key"),
        pytest.param("another {} key", pki.new_key().strip(), id="an unknown key"),
        ("sent {} to", "eyJhbGciOiJFUzI1NiJ9.eyJzdWIiOiJ4In0.c2ln"),
        ("sent {} to", "rwm_" + "0" * 40),
        ("joined with {}", "abcdef.0123456789abcdef"),
        ("postgresql://mlflow:{}@db/mlflow", "unknown"),
        ("Authorization: Basic {}", "dXNlcjp1bmtub3duLXdvcmQ="),
        ('{{"Password": "{}", "n": 1}}', "unknown"),
        ("/blob?X-Amz-Signature={}&n=1", "0123abcd"),
    ],
)
def test_a_secret_goes_and_what_is_around_it_stays(template, secret):
    assert REDACT(template.format(secret)) == template.format(MARK)


def test_what_a_supplier_needs_stays():
    text = "Xid 79 on 0000:1b:00.0, serial 1652922014738, GUID 0x0c42a10300a1b2c3, https://mgmt01.lab.test:9000/a@b\n"
    assert REDACT(text) == text


def test_a_secret_that_the_environment_replaces_is_known_both_ways(tmp_path, monkeypatch):
    monkeypatch.setenv("RACKWRIGHT_SECRET_PEOPLE_KEY", "new")
    assert secrets.every(tmp_path, lambda _: {"people_key": "old"}) == [("people_key", "old"), ("people_key", "new")]
