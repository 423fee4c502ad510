"""Copies what is new in each bucket to its folder on the shared file system.

rclone fetches into a hidden folder beside the target, reads each object a second time to compare it, and only
then renames it into place. The ingest role installs this file as a program.
"""

import fcntl
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

_BATCH = "64G"  # Files appear, and other buckets get their turn, after this much.
_BATCH_IS_FULL = 8
_LOCK = ".rackwright-ingest.lock"


def _rclone(settings: dict[str, Any], bucket: dict[str, Any], *words: str, stdin: bytes = b"") -> tuple[int, bytes]:
    """It runs with the team's ids, so that no link of the team's leads it where the team may not write."""
    access_key, _, secret_key = bucket["key"].partition(":")
    remote = {"TYPE": "s3", "PROVIDER": "Other", "ENDPOINT": settings["endpoint"]}
    remote |= {"ACCESS_KEY_ID": access_key, "SECRET_ACCESS_KEY": secret_key}
    env = {f"RCLONE_CONFIG_S3_{key}": value for key, value in remote.items()}
    env |= {"HOME": "/nonexistent", "RCLONE_CONFIG": "/dev/null", "AWS_EC2_METADATA_DISABLED": "true"}
    command = [settings["rclone"], "--use-server-modtime", "--transfers=16", "--checkers=16", "--skip-links", *words]
    identity: dict[str, Any] = {"user": bucket["gid"], "group": bucket["gid"], "extra_groups": [], "umask": 0o007}
    done = subprocess.run(command, input=stdin, stdout=subprocess.PIPE, env=env, cwd="/", check=False, **identity)
    return done.returncode, done.stdout


def _batch(settings: dict[str, Any], bucket: dict[str, Any]) -> tuple[bool, bool]:
    """Whether all went well, and whether there is more."""

    def rclone(*words: str, stdin: bytes = b"") -> tuple[int, bytes]:
        return _rclone(settings, bucket, *words, stdin=stdin)

    source, target = f"s3:{bucket['name']}", f"{settings['mount']}/{bucket['path']}"
    staging = f"{settings['mount']}/{bucket['staging']}"
    limit = (f"--max-transfer={settings.get('batch', _BATCH)}", "--cutoff-mode=soft")
    status, _ = rclone("copy", source, staging, f"--compare-dest={target}", *limit)
    # An object that was uploaded in parts has no checksum that S3 would tell.
    _, report = rclone("check", staging, source, "--one-way", "--download", "--combined=-")
    verdicts = [(line[:1], line[2:]) for line in report.split(b"\n") if line]
    whole = [name for verdict, name in verdicts if verdict == b"="]
    is_sound = status in (0, _BATCH_IS_FULL) and not any(verdict in b"*!" for verdict, _ in verdicts)
    if whole:
        subprocess.run(["sync", "--file-system", staging], check=True)
        if rclone("move", staging, target, "--files-from-raw=-", "--no-traverse", stdin=b"\n".join(whole))[0]:
            return False, False
        print(f"{bucket['name']}: {len(whole)} files arrived in {target}", flush=True)
    if status == 0:  # What is left failed the comparison, or is a piece from a run that was killed.
        is_sound &= not rclone("delete", staging, "--rmdirs")[0]
    return is_sound, bool(whole) and status == _BATCH_IS_FULL


def ingest(settings: dict[str, Any]) -> int:
    if subprocess.run(["findmnt", "--mountpoint", settings["mount"]], capture_output=True, check=False).returncode:
        print(f"{settings['mount']} is not mounted", file=sys.stderr)
        return 1
    lock = os.open(Path(settings["mount"], _LOCK), os.O_CREAT | os.O_RDWR | os.O_NOFOLLOW, 0o600)
    try:
        fcntl.lockf(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)  # Unlike flock, this holds across nodes on Storage Scale.
    except (BlockingIOError, PermissionError):
        print("Another node is copying")
        return 0
    buckets, failed, more = settings["buckets"], set(), True
    while more:
        with ThreadPoolExecutor(4) as pool:
            outcomes = list(pool.map(lambda bucket: _batch(settings, bucket), buckets))
        failed |= {bucket["name"] for bucket, (is_sound, _) in zip(buckets, outcomes, strict=True) if not is_sound}
        more = any(has_more for _, has_more in outcomes)
    if failed:
        print(f"Not all of {', '.join(sorted(failed))} arrived", file=sys.stderr)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(ingest(json.loads(Path(sys.argv[1]).read_text())))
