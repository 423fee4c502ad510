"""playbooks/tasks/wait_for_services.yml, which holds a rolling upgrade back while another server is down."""

import json
import re

import pytest
from lab_tools import converge, lab
from sites import ROOT

pytestmark = pytest.mark.full
SERVICES = ("kubernetes", "postgresql", "scale", "minio.service")


def wait(folder, *pairs):
    services = [{"host": host, "service": service} for host, service in pairs]
    task = {"import_tasks": str(ROOT / "playbooks/tasks/wait_for_services.yml")}
    play = {"hosts": "mgmt01", "become": True, "gather_facts": False, "tasks": [task]}
    (folder / "wait.yml").write_text(json.dumps([play | {"vars": {"wait_services": services, "wait_tries": 1}}]))
    return converge("--check", playbook=folder / "wait.yml", check=False)


def test_services_that_serve_are_not_waited_for(tmp_path):
    done = wait(tmp_path, *((host, service) for host in ("mgmt02", "mgmt03") for service in (*SERVICES, "minio-pool")))
    assert (done.status, done.changed, done.says("RETRYING")) == (0, {}, False), done.output


def test_each_service_that_is_down_is_named(tmp_path, mended):
    lab("break", "scale-down", "gpu01")
    done = wait(tmp_path, *(("gpu01", service) for service in SERVICES), ("gpu02", "scale"))
    assert done.status
    assert re.findall(r"^failed: .*?\(item=(\S+ on \w+)\)", done.output, re.M) == [f"{s} on gpu01" for s in SERVICES]


def test_a_pool_that_has_lost_a_server_has_none_to_spare(tmp_path, mended):
    lab("break", "minio-stopped", "mgmt02")
    done = wait(tmp_path, ("mgmt03", "minio.service"), ("mgmt03", "minio-pool"))
    assert (done.status, done.says("Status code was 412")) == (2, True), done.output
