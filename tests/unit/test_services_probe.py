"""The control plane's probe, with stand-ins for kubectl and kubeadm."""

import json
import os

import pytest

from rackwright.node.probes import services

EXPIRY = {"name": "apiserver", "expirationDate": "2999-01-01T00:00:00Z", "missing": False}


@pytest.mark.parametrize(("patience", "failure"), [(30, None), (-1, "etcd failed")])
def test_an_api_server_may_be_unready_for_a_moment(tmp_path, monkeypatch, patience, failure):
    programs = {
        "kubectl": f"test -e {tmp_path}/asked && exit; touch {tmp_path}/asked; echo '[-]etcd failed: no' >&2; exit 1",
        "kubeadm": f"echo '{json.dumps({'certificates': [EXPIRY], 'certificateAuthorities': []})}'",
    }
    for name, script in programs.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.setattr(services, "TIMEOUT_S", patience)
    assert services.main("node", None, None, "https://127.0.0.1:1")["kubernetes"]["failure"] == failure
