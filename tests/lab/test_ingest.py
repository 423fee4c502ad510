"""The real rclone copies from the real MinIO."""

import hashlib
import io
import json
import random
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from lab_tools import on, until

from rackwright.lab import home

TARGET = home.SHARED / "projects/vision/incoming"
STAGING = TARGET.with_name(".incoming.rackwright")
UNIT, TIMER = "rackwright-ingest.service", "rackwright-ingest.timer"


def sums(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): hashlib.sha256(path.read_bytes()).hexdigest() for path in files}


@pytest.fixture
def put(s3):
    """Upload objects, and return their checksums."""
    client, keys = s3("team-vision"), []

    def upload(objects):
        keys.extend(objects)
        with ThreadPoolExecutor(8) as pool:  # It sends a large one in parts.
            list(pool.map(lambda key: client.upload_fileobj(io.BytesIO(objects[key]), "team-vision", key), objects))
        return {key: hashlib.sha256(content).hexdigest() for key, content in objects.items()}

    yield upload
    for start in range(0, len(keys), 1000):
        client.delete_objects(Bucket="team-vision", Delete={"Objects": [{"Key": key} for key in keys[start:][:1000]]})
    for folder in TARGET.iterdir():
        shutil.rmtree(folder)
    on("mgmt01", f"systemctl start {UNIT}")  # Its last run was killed.


@pytest.mark.full
def test_a_thousand_objects_arrive_whole_though_the_copy_is_killed(put):
    seeded = random.Random(1)
    objects = {f"run/{n % 10}/{n}.bin": seeded.randbytes(seeded.randrange(40_000)) for n in range(996)}
    objects |= {'run/it\'s a; "name" é.txt': b"text", "run/empty": b"", "run/real.partial": b"whole"}
    wanted = put(objects | {"run/large": seeded.randbytes(20_000_000)})
    on("mgmt01", f"systemctl start --no-block {UNIT}")
    until(lambda: len(list(STAGING.glob("run/*/*"))) > 100, every=0.02)
    on("mgmt01", f"systemctl kill --signal=KILL {UNIT}")
    fetched = {path.stat().st_ino for path in STAGING.glob("run/*/*.bin")}
    assert (sums(TARGET), 50 < len(fetched) < 996) == ({}, True)

    on("mgmt02", f"systemctl start {UNIT}")
    assert (sums(TARGET), len(wanted), list(STAGING.rglob("*"))) == (wanted, 1000, [])
    inodes = {path: path.stat().st_ino for path in TARGET.rglob("*")}
    assert fetched <= set(inodes.values())  # It went on from where it was.
    assert on("gpu01", "stat -c '%G %a' /shared/projects/vision/incoming/run/large") == "vision 660"
    assert on("gpu01", "runuser -u vision-dev -- cat /shared/projects/vision/incoming/run/real.partial") == "whole"

    wanted |= put({"run/empty": b"no longer"})
    last = f"systemctl show --value -p LastTriggerUSecMonotonic {TIMER}"
    before = on("mgmt03", last)
    soon = f"/run/systemd/system/{TIMER}.d"
    on("mgmt03", f"mkdir {soon}; printf '[Timer]\\nOnActiveSec=1\\nAccuracySec=1\\n' >{soon}/soon.conf")
    try:
        on("mgmt03", f"systemctl daemon-reload; systemctl restart {TIMER}")
        until(lambda: on("mgmt03", last) != before)
        on("mgmt03", f"while systemctl list-jobs | grep -q {UNIT}; do sleep 0.2; done")
    finally:
        on("mgmt03", f"rm -r {soon}; systemctl daemon-reload")
    assert sums(TARGET) == wanted
    assert [path.name for path in inodes if path.stat().st_ino != inodes[path]] == ["empty"]


def test_a_damaged_copy_is_never_published_and_batches_follow_each_other(put):
    wanted = put({f"run/{name}": name.encode() * 300_000 for name in "abcdefghijklmnopqrstuvwxyz"})
    settings = json.loads(on("mgmt01", "cat /etc/rackwright/ingest.json"))
    damaging = f"""#!/bin/sh
        {settings["rclone"]} "$@"; status=$?
        case "$*" in *" copy "*) f=/shared/projects/vision/.incoming.rackwright/run/c
          ! test -e $f || printf X | dd of=$f conv=notrunc status=none;; esac
        exit $status"""
    (home.SHARED / "rclone").write_text(damaging)
    (home.SHARED / "rclone").chmod(0o755)
    edit = "s=json.load(open('/etc/rackwright/ingest.json')); s.update(rclone='/shared/rclone', batch='1M')"
    load = "import json; from ansible_collections.rackwright.cluster.plugins.module_utils import ingest"
    program = f"{load}; {edit}; print('status', ingest.ingest(s))"
    try:
        said = on("mgmt01", f'cd /usr/local/lib/rackwright/ingest; python3 -Bc "{program}"')
    finally:
        (home.SHARED / "rclone").unlink()
    assert said.count("files arrived") > 1
    assert "Not all of team-vision arrived" in said
    assert sums(TARGET) == {name: digest for name, digest in wanted.items() if name != "run/c"}
    on("mgmt01", f"systemctl start {UNIT}")
    assert sums(TARGET) == wanted
