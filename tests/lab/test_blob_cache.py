"""The racks' caches, on a copy of the lab's site: Debian's nginx between rwmeta on the nodes and MinIO."""

import shlex
import subprocess
import sys
import uuid
from pathlib import Path

import pytest
from lab_tools import converge, lab, on, until, validate
from monitoring_tools import query
from sites import lab_copy
from user_tools import Person, send

from rackwright.adapters.images import conda, metadata
from rackwright.operations.monitoring.dashboards import DASHBOARDS

pytestmark = pytest.mark.full
SERVERS, READERS = ("gpu01", "gpu03"), ("gpu01", "gpu02", "gpu03", "gpu04")
CHECKS = ("--level=quick", "-k", "cache")
FOLDER, SIZE = "/var/tmp/cache-test", 9_000_000
PYTHON = f"cd {FOLDER}; env PYTHONPATH={FOLDER}/packages RWMETA_HOME={FOLDER}/home python3"
READ = """
import hashlib, sys, rwmeta, rwmeta.lazy.tree
tree = rwmeta.lazy.tree.Tree(rwmeta.Client(), sys.argv[1], None, 2**30)
print(hashlib.sha256(tree.read(tree.node("file"), 0, 2**30)).hexdigest())
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    copy = lab_copy(
        tmp_path_factory.mktemp("cache") / "site",
        lambda data: data["storage"]["s3"].update(cache={"nodes": [*SERVERS]}),
    )
    try:
        assert converge("--tags=blob_cache", "--check", site=copy).changed.keys() == set(READERS)
        assert converge("--tags=blob_cache", site=copy).changed.keys() == set(READERS)
        yield copy
    finally:
        for node in READERS:
            on(node, f"rm -rf /etc/rwmeta {FOLDER}")
        for node in SERVERS:
            on(node, "systemctl disable --now rackwright-blob-cache rackwright-blob-cache-metrics", check=False)
            on(node, "rm -rf /var/cache/rackwright-blobs /etc/rackwright/blob-cache")


def test_a_second_converge_changes_nothing_and_only_the_caches_port_is_open(site):
    assert converge("--tags=blob_cache", site=site).changed == {}
    listening = on("gpu01", "ss -Hltnp | grep nginx")
    assert [line.split()[3] for line in listening.splitlines()] == ["10.77.1.21:9080"]


def test_validation_accepts_the_caches_and_names_a_stopped_one_and_a_node_that_uses_none(site, tmp_path, mended):
    _, report, findings = validate(tmp_path / "sound", *CHECKS, site=site)
    passes = {
        result["part"] for result in report["results"] if (result["check"], result["status"]) == ("blob-cache", "pass")
    }
    assert (passes, findings) == (set(SERVERS), set())
    lab("break", "cache-stopped")
    on("gpu04", "rm /etc/rwmeta/blob-caches")
    assert validate(tmp_path / "faults", *CHECKS, site=site)[2] == {
        ("gpu01", "cache.down"),
        ("gpu04", "cache.not_used"),
    }
    assert converge("--tags=blob_cache", site=site).changed == {"gpu01": 1, "gpu04": 1}


def served(result):
    found = query(f'rackwright_blob_cache_bytes_total{{result="{result}"}}')
    return {sample["metric"]["instance"]: int(float(sample["value"][1])) for sample in found}


def test_a_racks_second_reader_is_served_by_its_cache_and_a_killed_cache_changes_no_result(site, tmp_path, mended):
    def read(node):
        return on(node, f"rm -rf {FOLDER}/home/cache; {PYTHON} -c {shlex.quote(READ)} {volume}").split()[-1]

    login, volume = Person("vision-dev", tmp_path).file.read_bytes(), f"cached-{uuid.uuid4().hex[:8]}"
    depth = conda.PACKAGES.count("/") + 2
    for node in READERS[:2]:
        for layer in metadata.workflows().layers[-2:]:
            tar = subprocess.check_output([Path(sys.prefix, "bin/zstd"), "-dc", layer.build() / "blob"])
            send(tar, f"mkdir -p {FOLDER}/packages; tar -x -C {FOLDER}/packages --strip-components={depth}", node)
        send(login, f"cat >{FOLDER}/me.json; {PYTHON} -m rwmeta login me.json", node)
    digest = on("gpu01", f"head -c {SIZE} /dev/urandom | tee {FOLDER}/file | sha256sum").split()[0]
    on("gpu01", f"{PYTHON} -m rwmeta volumes create --name {volume} --path file")
    assert [read(node) for node in READERS[:2]] == [digest] * 2
    until(lambda: served("hit").get("gpu01", 0) >= SIZE, 120, 3)
    assert (served("hit")["gpu01"] // SIZE, served("miss")["gpu01"] // SIZE, served("miss")["gpu03"] // SIZE) == (
        1,
        1,
        0,
    )
    (panel,) = (panel for panel in DASHBOARDS["Cluster"] if "blob_cache" in panel.query)
    until(lambda: 0 < float(query(panel.query)[0]["value"][1]) <= 1, 60, 3)
    lab("break", "cache-stopped")
    assert read("gpu02") == digest
