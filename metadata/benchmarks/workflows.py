"""Workflows on a laptop: 16 tasks that sleep, and 1,000 trivial ones beside Snakemake."""

import json
import os
import resource
import statistics
import subprocess
import tempfile
import time
import venv
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from tooling.environments import commands, packages

SLEEPERS, SLEEP_SECONDS, ROUNDS, CORES = 16, 2, 3, os.cpu_count() or 1


class Took(NamedTuple):
    """Seconds. On a busy machine only the second figure, which counts all of a command's processes, is steady."""

    wall: float
    cpu: float

    def __str__(self) -> str:
        return f"{self.wall:.2f} s ({self.cpu:.2f} s of CPU)"

    def over(self, other: "Took") -> str:
        return f"The ratio is {self.wall / other.wall:.2f} ({self.cpu / other.cpu:.2f} in CPU)"


def medians(rounds: Iterable[Iterable[Took]]) -> list[Took]:
    """Each round has timed the same commands in turn."""
    return [Took(*map(statistics.median, zip(*times, strict=True))) for times in zip(*rounds, strict=True)]


def _now() -> Took:
    return Took(time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]))


def timed(command: list[str | Path], folder: Path, env: dict[str, str]) -> tuple[Took, str]:
    """Return what a command takes from start to end, and its output."""
    started = _now()
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, check=False)
    if done.returncode:
        raise RuntimeError(f"{command} failed: {done.stderr[-2000:]}")
    ended = _now()
    return Took(ended.wall - started.wall, ended.cpu - started.cpu), done.stdout


def _rwmeta(folder: Path, env: dict[str, str], tasks: list[dict[str, Any]], parallel: int) -> Took:
    folder.mkdir()
    (folder / "w.yml").write_text(json.dumps({"name": "bench", "defaults": {"code": []}, "tasks": tasks}))
    rwmeta, env = commands("dev") / "rwmeta", env | {"RWMETA_HOME": str(folder / "home")}
    timed([rwmeta, "volumes", "list"], folder, env)  # It makes the database.
    seconds, output = timed([rwmeta, "workflows", "run", "w.yml", f"--parallel={parallel}", "--json"], folder, env)
    made = [len(outcome["build"]["outputs"]) for outcome in json.loads(output) if not outcome["reused"]]
    if made != [len(task.get("outputs", ())) for task in tasks]:
        raise RuntimeError(f"rwmeta ran {len(made)} of {len(tasks)} tasks")
    return seconds


def _snakemake(folder: Path, env: dict[str, str], count: int) -> Took:
    """Each task is a rule, as each is an entry of the workflow's file."""
    folder.mkdir()
    rules = [f"rule all:\n    input: expand('out/{{n}}', n=range({count}))\n"]
    rules += [f"rule t{n}:\n    output: 'out/{n}'\n    shell: 'echo {n} > {{output}}'\n" for n in range(count)]
    (folder / "Snakefile").write_text("".join(rules))
    snakemake = packages("snakemake") / "bin/snakemake"
    env = env | {"XDG_CACHE_HOME": str(folder / "cache"), "PYTHONPYCACHEPREFIX": str(folder.parent / "bytecode")}
    timed([snakemake, "--dry-run", "out/0"], folder, env)  # It compiles Snakemake's own modules.
    seconds, _ = timed([snakemake, f"--cores={CORES}", "--scheduler=greedy", "--quiet=all"], folder, env)
    if len(list(folder.glob("out/*"))) != count:
        raise RuntimeError("Snakemake did not run every rule")
    return seconds


def run(count: int) -> bool:
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        venv.create(scratch / "python", symlinks=True)
        env = {"PATH": f"{scratch}/python/bin:{os.defpath}"}
        sleepers = [{"name": f"t{n}", "command": ["sleep", str(SLEEP_SECONDS)]} for n in range(SLEEPERS)]
        serial, together = (_rwmeta(scratch / f"sleep-{n}", env, sleepers, n) for n in (1, SLEEPERS))
        print(
            f"{SLEEPERS} tasks that sleep {SLEEP_SECONDS} s: {serial} in turn, {together} side by side. "
            f"{together.over(serial)}, and the target is under 0.2",
            flush=True,
        )
        trivial = [
            {
                "name": f"t{n}",
                "command": ["sh", "-c", f"echo {n} > out/file"],
                "outputs": [{"name": f"v{n}", "mount_path": "out"}],
            }
            for n in range(count)
        ]
        ours, theirs = medians(
            (_rwmeta(scratch / f"ours-{n}", env, trivial, CORES), _snakemake(scratch / f"theirs-{n}", env, count))
            for n in range(ROUNDS)
        )
        print(
            f"{count:,} tasks that write one line, {CORES} at once, the median of {ROUNDS}: "
            f"{ours}, and {theirs} under Snakemake. "
            f"{ours.over(theirs)}, and the target is at most 1"
        )
    return together.wall < serial.wall / 5 and ours.wall <= theirs.wall
