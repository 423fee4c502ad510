"""Runs tasks as processes of this machine."""

import math
import os
import platform
import re
import shlex
import shutil
import subprocess
import tempfile
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath

from rwmeta.client.cache import link_or_copy
from rwmeta.errors import Invalid, TaskFailed
from rwmeta.fields import Params
from rwmeta.workflow import processes
from rwmeta.workflow.folders import FolderRunner, command_of, mounted, prepare, timed_out, variables, with_params
from rwmeta.workflow.host import Host, inherited
from rwmeta.workflow.output import Tail
from rwmeta.workflow.recipe import Recipe, digest_of
from rwmeta.workflow.runner import Environment, Job, Result

OUTPUT = "output"  # The file in a job's folder with what it has printed.
# The shell outlives a killed client, and leaves the mark from which the next one learns that the work is done.
_MARKING = 'mark=$1; shift; "$@" && : > "$mark"'


def may_print_a_secret(recipe: Recipe) -> bool:
    return bool(recipe.secrets or recipe.pass_env)


class HostRunner(FolderRunner):
    """Runs this machine's programs, with no image. The packages of the task's Python stand in the image's place."""

    def __init__(self, home: Path, cache: Path) -> None:
        super().__init__(home)
        self._host, self._cache = Host(home), cache

    def environment(self, recipe: Recipe, params: Params, code: Path | None) -> Environment:
        found = self._host.environment(recipe, params, code)
        if any(given.mount_path[0] == "/" for given in recipe.inputs):  # The task may write such a path down.
            return replace(found, pins=found.pins | {"the place of the cache": str(self._cache)})
        return found

    def run(self, job: Job) -> Result:
        if missing := [name for name in job.recipe.secrets if not os.environ.get(name)]:
            raise Invalid(f"task {job.recipe.name} needs the secret {missing[0]}: set that variable")
        job.watch.hide(os.environ[name] for name in job.recipe.secrets)
        if self._is_done(job) and (log := self._jobs / job.key / OUTPUT).exists():  # Its client was killed.
            with log.open("rb") as output:
                Tail(output.fileno(), job.watch.output).read(to_the_end=True)
        return super().run(job)

    def input_name(self, mount_path: str) -> str:
        return PurePosixPath(mount_path).name if mount_path[0] == "/" else ""

    def _lay_out(self, job: Job, folder: Path) -> tuple[list[str], dict[str, str]]:
        """Fill the job's folder, and return its command and its variables."""
        recipe = job.recipe
        prepare(job, folder)
        places = {out.mount_path: _plain(mounted(folder, recipe, out.mount_path), self._jobs) for out in recipe.outputs}
        for mount_path, source in job.inputs.items():
            place = mounted(folder, recipe, mount_path)
            if mount_path[0] == "/":
                # Every task that mounts this version here gets this path, so it can be passed on in a list.
                places[mount_path] = _plain(source, self._cache)
                place.rmdir()
                place.symlink_to(source)
            else:  # A real folder, because find and cp do not enter a symbolic link as they would a mount.
                shutil.copytree(source, place, copy_function=link_or_copy, dirs_exist_ok=True)
        env = {"PYTHONUNBUFFERED": "1"} | inherited(recipe) | {name: os.environ[name] for name in recipe.secrets}
        env |= {name: with_params(_placed(value, places), recipe, job.params) for name, value in recipe.env.items()}
        env |= variables(job, self.kept(job.key).folder)
        return command_of(recipe, job.params, lambda word: _placed(word, places)), env


class LocalRunner(HostRunner):
    """It reserves no GPU, so tasks that need some take turns."""

    parallel = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1

    def slots(self, recipe: Recipe) -> tuple[int, bool]:
        return math.ceil((recipe.cpus or 1) * recipe.completions), bool(recipe.gpus)

    def _execute(self, job: Job, folder: Path, marks: list[Path]) -> None:
        command, env = self._lay_out(job, folder)
        (folder / "node").write_text(platform.node())
        started_ns = (folder / "node").stat().st_mtime_ns
        job.watch.running([platform.node()])
        running: list[subprocess.Popen[bytes]] = []
        (folder / OUTPUT).touch(0o600)
        with (folder / OUTPUT).open("a+b") as output:  # A pipe would end the task when the client is killed.
            if may_print_a_secret(job.recipe):
                (folder / OUTPUT).unlink()
            tail = Tail(output.fileno(), job.watch.output)
            try:
                for index, mark in enumerate(marks):
                    process = subprocess.Popen(
                        ["/bin/sh", "-c", _MARKING, job.recipe.name, mark, *command],
                        cwd=folder / "work" / job.recipe.workdir,
                        env=env | {"JOB_COMPLETION_INDEX": str(index), "RWMETA_METRICS": f"{mark}.json"},
                        stdin=subprocess.DEVNULL,
                        stdout=output,
                        stderr=output,
                        pass_fds=[self._locks[job.key]],
                        process_group=0,
                    )
                    running.append(process)
                _wait(job, folder, running, tail)
                processes.end_leftovers(running)
            except BaseException:  # The other completions may be waiting for one that failed.
                processes.end(running, f"RWMETA_CHECKPOINTS={env['RWMETA_CHECKPOINTS']}")
                marks[0].unlink(missing_ok=True)
                raise
            finally:
                tail.read(to_the_end=True)
                job.check_inputs(started_ns)


def _wait(job: Job, folder: Path, running: list[subprocess.Popen[bytes]], tail: Tail) -> None:
    deadline = time.monotonic() + (job.recipe.timeout or math.inf)
    while True:
        statuses = [process.poll() for process in running]
        for index, status in ((index, status) for index, status in enumerate(statuses) if status):
            part = f" (completion {index})" if len(running) > 1 else ""
            raise TaskFailed(f"task {job.recipe.name}{part} ended with status {status}. Its files are in {folder}")
        if None not in statuses:
            return
        tail.read()
        job.watch.check()
        if time.monotonic() > deadline:
            raise timed_out(job.recipe, folder)
        processes.pause(running[statuses.index(None)], 0.2)


def _plain(path: Path, root: Path) -> Path:
    """A lasting name for a path under ``root`` with no space or quote in it, since it may land in a shell command."""
    if shlex.quote(str(root)) == str(root):
        return path
    links = Path(tempfile.gettempdir(), f"rwmeta-{os.getuid()}")
    links.mkdir(mode=0o700, exist_ok=True)
    if links.lstat().st_uid != os.getuid():
        raise Invalid(f"{links} belongs to another user: set TMPDIR to a folder of your own")
    with suppress(FileExistsError):
        (links / digest_of(str(root))[:16]).symlink_to(root)
    return links / digest_of(str(root))[:16] / path.relative_to(root)


def _placed(word: str, places: dict[str, Path]) -> str:
    """Put in the real places of absolute mount paths: mounting at them would need root."""
    if absolute := "|".join(re.escape(path) for path in places if path[0] == "/"):
        word = re.sub(rf"(?<![\w./}})*~-])(?:{absolute})(?![\w.-])", lambda match: str(places[match[0]]), word)
    return word
