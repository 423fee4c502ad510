"""Runs tasks as Slurm jobs. The nodes must see this machine's RWMETA_HOME, and its programs, at the same paths."""

import math
import os
import shlex
import shutil
import subprocess
import threading
import time
from pathlib import Path

from rwmeta.errors import Invalid, Preempted, RwmetaError, TaskFailed
from rwmeta.workflow.folders import date, timed_out
from rwmeta.workflow.local import OUTPUT, HostRunner, may_print_a_secret
from rwmeta.workflow.output import Tail
from rwmeta.workflow.recipe import Recipe, digest_of
from rwmeta.workflow.runner import Job

POLL_SECONDS = 2.0
_SILENCE_SECONDS = 600  # How long squeue may fail, as it does while a standby controller takes over.
LATENCY_SECONDS = 90.0  # How long the files of a job that has ended may take to show here. NFS caches for 60.
_IS_OVER = ("Invalid job id specified", "already completing or completed")
_INTERRUPTED = ("PREEMPTED", "NODE_FAIL", "BOOT_FAIL")
_ENDED = ("COMPLETED", "FAILED", "CANCELLED", "TIMEOUT", "OUT_OF_MEMORY", "DEADLINE", *_INTERRUPTED)

# Slurm runs the script again when it requeues the job. Each start has a folder that lists its nodes.
_SCRIPT = """#!/bin/sh
job={folder}
starts="$job/starts/${{SLURM_RESTART_COUNT:-0}}"
rm -f "$job"/done-*
mkdir -p "$starts" && : > "$job/node" || exit
export MASTER_ADDR="$SLURMD_NODENAME" MASTER_PORT=$((20000 + SLURM_JOB_ID % 10000))
export PET_MASTER_ADDR="$MASTER_ADDR" PET_MASTER_PORT="$MASTER_PORT"
{srun} /bin/sh -c {rank} rwmeta "$job" "$starts" {command}
status=$?
echo $status > "$job/status"
exit $status
"""
_RANK = """mark="$1/done-$SLURM_PROCID"; : > "$2/$SLURMD_NODENAME"; shift 2
export JOB_COMPLETION_INDEX="$SLURM_PROCID" PET_NODE_RANK="$SLURM_PROCID" RWMETA_METRICS="$mark.json"
"$@" && : > "$mark"
"""


def _program(name: str) -> str:
    if not (found := shutil.which(name)):
        raise Invalid(f"the runner slurm needs the program {name}: run this on a login node")
    return found


def _slurm(program: str, *arguments: str, env: dict[str, str] | None = None, script: str = "") -> str:
    # A user's defaults for these two would hide some jobs from them.
    env = env or {name: value for name, value in os.environ.items() if not name.startswith(("SQUEUE_", "SCANCEL_"))}
    command = [_program(program), *arguments]
    done = subprocess.run(
        command, env=env, input=os.fsencode(script), capture_output=True, check=False, process_group=0
    )
    if done.returncode:
        raise RwmetaError(f"{program} failed: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout.decode(errors="replace")


def _resources(recipe: Recipe) -> list[str]:
    wanted = {
        "nodes": recipe.completions,
        "ntasks-per-node": 1,
        "gpus-per-node": recipe.gpus,
        "cpus-per-task": recipe.cpus and math.ceil(recipe.cpus),
        "mem": recipe.memory and f"{math.ceil(recipe.memory / 2**20)}M",
        "time": recipe.timeout and math.ceil(recipe.timeout / 60),
    }
    return [f"--{name}={value}" for name, value in wanted.items() if value]


def _await_files(job: Job, files: list[Path]) -> None:
    deadline = time.monotonic() + LATENCY_SECONDS
    # Listing a folder makes NFS look again for a file that it had found missing.
    while not set(files) <= set(files[0].parent.iterdir()) and time.monotonic() < deadline:
        job.watch.check()
        time.sleep(POLL_SECONDS)


class _Queue:
    """The user's jobs. All threads share one call of squeue, since each call takes a lock in the controller."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._asked = -math.inf
        self._jobs: dict[str, tuple[str, str]] = {}

    def jobs(self, since: float, job: Job) -> dict[str, tuple[str, str]]:
        """Return each job's state and name by its id, as they were at some time after ``since``."""
        with self._lock:
            deadline = time.monotonic() + _SILENCE_SECONDS
            while self._asked < since:
                asked = time.monotonic()
                try:
                    listing = _slurm("squeue", "--me", "--all", "--noheader", "--states=all", "--format=%i|%T|%j")
                except RwmetaError:
                    if asked > deadline:
                        raise
                    job.watch.check()
                    time.sleep(POLL_SECONDS)
                    continue
                rows = (line.split("|", 2) for line in listing.splitlines() if line.count("|") > 1)
                self._asked, self._jobs = asked, {number: (state, name) for number, state, name in rows}
            return self._jobs


class SlurmRunner(HostRunner):
    def __init__(self, home: Path, cache: Path) -> None:
        super().__init__(home, cache)
        self._queue = _Queue()
        for program in ("sbatch", "srun", "squeue", "scancel"):
            _program(program)
        if odd := [folder for folder in (home, cache) if shlex.quote(str(folder)) != str(folder)]:
            raise Invalid(f"under Slurm, {odd[0]} must have no space or quote in its path: set RWMETA_HOME")

    def _submit(self, job: Job, folder: Path, name: str) -> str:
        recipe = job.recipe
        command, env = self._lay_out(job, folder)
        env.pop("CUDA_VISIBLE_DEVICES", None)  # Slurm sets it.
        env |= {"PET_NNODES": str(recipe.completions), "PET_NPROC_PER_NODE": str(recipe.gpus or 1)}
        own = {key: value for key, value in os.environ.items() if key.startswith("SBATCH_") or key == "SLURM_CONF"}
        (folder / OUTPUT).touch(0o600)
        srun = [_program("srun"), "--kill-on-bad-exit=1", *["--label"] * (recipe.completions > 1)]
        srun += [option for option in _resources(recipe) if option.startswith("--cpus-per-task")]
        parts = {"folder": [str(folder)], "srun": srun, "rank": [_RANK], "command": command}
        script = _SCRIPT.format(**{key: shlex.join(words) for key, words in parts.items()})
        options = ["--parsable", f"--job-name={name}", f"--chdir={folder / 'work' / recipe.workdir}", "--export=ALL"]
        options += [f"--output={str(folder / 'output').replace('%', '%%')}", "--open-mode=append", "--requeue"]
        try:
            return (
                _slurm("sbatch", *options, *_resources(recipe), env=own | env, script=script).strip().partition(";")[0]
            )
        except RwmetaError as error:
            raise TaskFailed(f"task {recipe.name}: {error}") from None

    def _state(self, job: Job, number: str, since: float) -> str | None:
        """None once Slurm has forgotten the job, some minutes after its end."""
        return self._queue.jobs(since, job).get(number, (None, ""))[0]

    def _follow(self, job: Job, folder: Path, number: str, marks: list[Path]) -> tuple[str | None, list[str]]:
        """Wait for the job's end. Return its state, and the nodes of its last start."""
        known, last = time.monotonic(), 0
        with (folder / OUTPUT).open("rb") as output:
            tail = Tail(output.fileno(), job.watch.output)
            while True:
                state = self._state(job, number, max(known, time.monotonic() - POLL_SECONDS))
                if state == "COMPLETED":
                    _await_files(job, [folder / "node", folder / "starts", *marks])
                nodes: list[str] = []
                for start in sorted(int(path.name) for path in folder.glob("starts/*") if int(path.name) >= last):
                    if start > last:
                        job.watch.requeued()
                    last, nodes = start, sorted(path.name for path in folder.glob(f"starts/{start}/*"))
                    job.watch.running(nodes)
                tail.read(to_the_end=state is None or state in _ENDED)
                if state is None or state in _ENDED:
                    return state, nodes
                job.watch.check()
                time.sleep(POLL_SECONDS)

    def _cancel(self, number: str) -> None:
        """Return when it has ended, so that it writes into the folder of no later attempt."""
        deadline = time.monotonic() + _SILENCE_SECONDS
        while True:
            try:
                _slurm("scancel", number)
                while _slurm("squeue", "--noheader", f"--jobs={number}", "--format=%T").strip() not in ("", *_ENDED):
                    time.sleep(POLL_SECONDS)
                return
            except RwmetaError as error:
                if any(words in str(error) for words in _IS_OVER):
                    return
                if time.monotonic() > deadline:
                    raise RwmetaError(f"Slurm's job {number} may still run, so use scancel: {error}") from None
                time.sleep(POLL_SECONDS)

    def _execute(self, job: Job, folder: Path, marks: list[Path]) -> None:
        """The job's name follows from its folder, so the next client finds the one that a killed client left."""
        recipe, started_ns = job.recipe, time.time_ns()
        name = f"{recipe.workflow[:30]}.{recipe.name[:30]}.{digest_of(str(folder))[:16]}"
        listed = self._queue.jobs(time.monotonic(), job) if (folder / OUTPUT).exists() else {}
        left = [number for number, (state, its) in listed.items() if its == name and state not in _ENDED]
        number = left[0] if left else self._submit(job, folder, name)
        try:
            state, nodes = self._follow(job, folder, number, marks)
        except BaseException:
            self._cancel(number)
            raise
        finally:
            job.check_inputs(started_ns)
            if may_print_a_secret(recipe):
                (folder / OUTPUT).unlink(missing_ok=True)
        if state == "COMPLETED" or (state is None and self._is_done(job)):
            if not (nodes and self._is_done(job)):
                raise TaskFailed(f"Slurm's job {number} left nothing in {folder}: its nodes must share that folder")
            date(folder / "node", "\n".join(nodes), (folder / "node").stat().st_mtime)
            return
        for mark in marks:
            mark.unlink(missing_ok=True)
        if state in _INTERRUPTED:
            self._cancel(number)  # Slurm may be about to requeue it.
            raise Preempted(f"Slurm's job {number} ended as {state}")
        if state == "TIMEOUT" and recipe.timeout:
            raise timed_out(recipe, folder)
        status = (folder / "status").read_text().strip() if state == "FAILED" and (folder / "status").exists() else ""
        how = f"with status {status}" if status else f"as {state or 'one that Slurm no longer lists'}"
        hint = f"Its files are in {folder}" if nodes else f"It never started: can the nodes see {folder}?"
        raise TaskFailed(f"task {recipe.name} (Slurm's job {number}) ended {how}. {hint}")
