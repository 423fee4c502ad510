"""Two versions of a folder of 500 KB files, by rwmeta, rclone and DVC, to one MinIO. It needs 25 GB in TMPDIR."""

import os
import random
import subprocess
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import boto3

from tooling import servers
from tooling.environments import install_program, packages

FILE_BYTES = 500_000
TARGETS = (1.5, 3.0)  # Times as fast as DVC, for the first version and the second.
Command = Sequence[str | Path]


def write_files(folder: Path, numbers: Sequence[int], seed: int) -> None:
    rng = random.Random(seed)
    for number in numbers:
        (file := folder / f"drive-{number // 100:03}/frame-{number:05}.jpg").parent.mkdir(parents=True, exist_ok=True)
        file.unlink(missing_ok=True)
        file.write_bytes(rng.randbytes(FILE_BYTES))


def timed(commands: Sequence[Command], folder: Path) -> float:
    os.sync()  # No tool pays for the writes of the one before.
    started = time.monotonic()
    for command in commands:
        subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
    return time.monotonic() - started


def rclone_options() -> list[str]:
    return ["--s3-provider=Minio", "--s3-env-auth", f"--s3-endpoint={os.environ['AWS_ENDPOINT_URL']}", "--config="]


def _objects(bucket: str) -> int:
    return sum(page["KeyCount"] for page in boto3.client("s3").get_paginator("list_objects_v2").paginate(Bucket=bucket))


def run(files: int) -> bool:
    with tempfile.TemporaryDirectory() as scratch, servers.minio() as s3, servers.postgresql() as new_database:
        root, dvc = Path(scratch), packages("dvc") / "bin/dvc"
        rclone = install_program("rclone", root / "rclone") / "rclone"
        os.environ |= {**s3, "RWMETA_HOME": f"{root}/home", "DVC_SITE_CACHE_DIR": f"{root}/dvc-site"}
        for inherited in ("AWS_CA_BUNDLE", "PYTHONPATH"):
            os.environ.pop(inherited, None)
        buckets = {tool: servers.new_bucket() for tool in ("rwmeta", "rclone", "DVC")}
        setup: list[Command] = [
            [dvc, "init", "-q", "--no-scm"],
            [dvc, "config", "core.check_update", "false"],
            [dvc, "remote", "add", "-q", "--default", "minio", f"s3://{buckets['DVC']}"],
            [dvc, "remote", "modify", "minio", "endpointurl", s3["AWS_ENDPOINT_URL"]],
        ]
        timed(setup, root)
        remote = [*rclone_options(), "--transfers=32"]

        def commands(folder: str) -> dict[str, list[Command]]:
            return {
                "rwmeta": [["rwmeta", "volumes", "create", "--name", folder, "--path", folder]],
                "rclone": [[rclone, "copy", *remote, folder, f":s3:{buckets['rclone']}/{folder}"]],
                "DVC": [[dvc, "add", "-q", folder], [dvc, "push", "-q", f"{folder}.dvc"]],
            }

        with servers.ServiceProcess(new_database(), f"s3://{buckets['rwmeta']}") as service:
            os.environ |= {"RWMETA_URL": service.url, "RWMETA_TOKEN": service.token("bench")}
            write_files(root / "warm-up", [0], seed=0)  # Python compiles each tool's modules once.
            for lines in commands("warm-up").values():
                timed(lines, root)
            seconds = []
            for seed, changed in enumerate((range(files), range(0, files, 100)), 1):
                write_files(root / "data", changed, seed)
                seconds.append({tool: timed(lines, root) for tool, lines in commands("data").items()})
            print("Objects stored:", ", ".join(f"{tool} {_objects(bucket):,}" for tool, bucket in buckets.items()))
    ratios = [times["DVC"] / times["rwmeta"] for times in seconds]
    for label, times, ratio, target in zip(("first version", "1% changed"), seconds, ratios, TARGETS, strict=True):
        each = ", ".join(f"{tool} {taken:.1f} s" for tool, taken in times.items())
        print(f"{files:,} files, {label}: {each}. rwmeta is {ratio:.2f} times as fast as DVC (target {target})")
    against_rclone = seconds[0]["rwmeta"] / seconds[0]["rclone"]
    print(f"The first version takes {against_rclone:.2f} of rclone's time (target 1)")
    return against_rclone <= 1 and all(ratio >= target for ratio, target in zip(ratios, TARGETS, strict=True))
