"""Lazy mounts, on one MinIO and PostgreSQL. They need /dev/fuse, and 25 GB in TMPDIR."""

import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

from benchmarks.upload import FILE_BYTES, Command, rclone_options, timed, write_files
from tooling import servers
from tooling.environments import fuse_variables, install_program
from tooling.rack_cache import Meter, RackCache

FIRST_FILE_SECONDS, MEMORY_MB, CHANGE_SHARE = 3.0, 300, 0.05
RACK_NODES, RACK_SHARE = 4, 1.1
READERS = 4  # As the workers of a data loader.
_MOUNT = ("rwmeta", "volumes", "mount", "--name=data", "--lazy", "--foreground", "--to")


@contextmanager
def _site(meters: list[Meter] | None = None) -> Iterator[Path]:
    """``meters`` gets one through which all traffic with the store goes."""
    with tempfile.TemporaryDirectory() as scratch, servers.minio() as s3, servers.postgresql() as new_database:
        root = Path(scratch)
        os.environ |= {**s3, **fuse_variables(root / "fuse"), "RWMETA_HOME": f"{root}/home"}
        os.environ.pop("AWS_CA_BUNDLE", None)
        if meters is not None:
            meters.append(Meter(s3["AWS_ENDPOINT_URL"]))
            os.environ["AWS_ENDPOINT_URL"] = meters[0].url
        with servers.ServiceProcess(new_database(), f"s3://{servers.new_bucket()}") as service:
            os.environ |= {"RWMETA_URL": service.url, "RWMETA_TOKEN": service.token("bench")}
            yield root


@contextmanager
def _mounted(command: Command, to: Path) -> Iterator[int]:
    """Give the id of the process that serves it."""
    to.mkdir(exist_ok=True)
    with subprocess.Popen([*command, to]) as process:
        try:
            while not to.is_mount():
                if process.poll() is not None:
                    raise RuntimeError(f"{command[0]} has ended")
                time.sleep(0.01)
            yield process.pid
        finally:
            process.terminate()


def _peak_mb(process: int) -> float:
    return int(Path(f"/proc/{process}/status").read_text().partition("VmHWM:")[2].split()[0]) * 1024 / 1e6


def _write_drives(folder: Path, drives: range) -> None:
    for drive in drives:
        (place := folder / f"drive-{drive:05}").mkdir(parents=True)
        for frame in range(1000):
            (place / f"frame-{frame:04}.jpg").write_text(str(drive))


def large(files: int) -> bool:
    """A version of many files: adding a hundredth to it, and the first file of its lazy mount."""
    drives = max(files // 1000, 100)
    with _site() as root:
        # A drive's files are one blob. That makes the first version much quicker than a real one, and the share larger.
        _write_drives(root / "first", range(drives))
        _write_drives(root / "more", range(drives, drives + drives // 100))
        timed([["rwmeta", "volumes", "add", "--name=warm-up", f"--path={__file__}", "--to=."]], root)
        first = timed([["rwmeta", "volumes", "create", "--name=data", "--path=first"]], root)
        more = timed([["rwmeta", "volumes", "add", "--name=data", "--path=more", "--to=."]], root)
        with _mounted([*_MOUNT[:3], "--name=warm-up", *_MOUNT[4:]], root / "to"):  # Python compiles its modules once.
            pass
        started = time.monotonic()
        with _mounted(_MOUNT, root / "to") as process:
            right = (root / f"to/drive-{drives // 2:05}/frame-0500.jpg").read_text() == str(drives // 2)
            seconds, memory = time.monotonic() - started, _peak_mb(process)
            seen = sum(len(names) for _, _, names in os.walk(root / "to"))
            walk, most = time.monotonic() - started - seconds, _peak_mb(process)
    print(f"{drives * 1000:,} files: first version {first:.1f} s, adding 1% {more:.1f} s")
    print(f"That is {more / first:.1%} (target {CHANGE_SHARE:.0%})")
    print(f"Mounting and the first file: {seconds:.2f} s, {memory:.0f} MB (targets {FIRST_FILE_SECONDS}, {MEMORY_MB})")
    print(f"Listing all {seen:,} through the mount: {walk:.0f} s, {most:.0f} MB")
    right &= seen == 1000 * (drives + drives // 100)
    return right and more / first < CHANGE_SHARE and seconds <= FIRST_FILE_SECONDS and most < MEMORY_MB


def _read_all(folder: Path, files: int) -> float:
    os.sync()
    started = time.monotonic()
    paths = (Path(parent, name) for parent, _, names in os.walk(folder) for name in names)
    with ThreadPoolExecutor(READERS) as pool:
        if sum(pool.map(lambda path: len(path.read_bytes()), paths)) != files * FILE_BYTES:
            raise RuntimeError(f"{folder} gave too few or too many bytes")
    return time.monotonic() - started


def read(files: int) -> bool:
    """Reading 500 KB files through a lazy mount, and through `rclone mount` with its full cache."""
    with _site() as root:
        rclone, remote = install_program("rclone", root / "rclone") / "rclone", f":s3:{servers.new_bucket()}"
        write_files(root / "data", range(files), 1)
        timed([["rwmeta", "volumes", "create", "--name=data", "--path=data"]], root)
        timed([[rclone, "copy", *rclone_options(), "--transfers=32", "data", remote]], root)
        full = ["--read-only", "--vfs-cache-mode=full", f"--cache-dir={root}/rclone-cache"]
        seconds: dict[str, list[float]] = {}
        mounts: dict[str, Command] = {"rwmeta": _MOUNT, "rclone": [rclone, "mount", *rclone_options(), *full, remote]}
        for tool, command in mounts.items():
            with _mounted(command, root / "to"):
                seconds[tool] = [_read_all(root / "to", files) for _ in range(2)]
            with _mounted(command, root / "to"):
                seconds[tool].append(_read_all(root / "to", files))
    labels = ("cold", "warm", "warm, in a new mount")
    for label, ours, theirs in zip(labels, seconds["rwmeta"], seconds["rclone"], strict=True):
        print(f"{files:,} files, {label}: rwmeta {ours:.1f} s, rclone {theirs:.1f} s: {ours / theirs:.2f} (target 1)")
    return all(ours <= theirs for ours, theirs in zip(*seconds.values(), strict=True))


def rack(files: int) -> bool:
    """What leaves the store when four nodes read one version of 500 KB files at once, through their rack's cache."""
    meters: list[Meter] = []
    with _site(meters) as root, RackCache(meters[0].url) as cache, ExitStack() as mounts:
        write_files(root / "data", range(files), 1)
        timed([["rwmeta", "volumes", "create", "--name=data", "--path=data"]], root)
        os.environ |= cache.variables
        nodes = [root / f"node-{number}" for number in range(RACK_NODES)]
        for node in nodes:
            mounts.enter_context(_mounted(["env", f"RWMETA_HOME={node}.home", *_MOUNT], node))
        before = meters[0].sent
        with ThreadPoolExecutor(RACK_NODES) as pool:
            seconds = max(pool.map(lambda node: _read_all(node, files), nodes))
        share = (meters[0].sent - before) / (files * FILE_BYTES)
    print(f"{RACK_NODES} mounts read {files:,} files each in {seconds:.0f} s")
    print(f"The store sent {share:.3f} times the version's size, headers included (target {RACK_SHARE})")
    return share <= RACK_SHARE
