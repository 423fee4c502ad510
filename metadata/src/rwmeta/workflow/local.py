"""Runs tasks as processes of this machine."""

import os
import platform
import re
import shlex
import shutil
import signal
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath

from rwmeta.client.cache import link_or_copy
from rwmeta.errors import Invalid, TaskFailed
from rwmeta.fields import Params
from rwmeta.workflow.folders import FolderRunner, mounted, prepare, variables, with_params
from rwmeta.workflow.host import Host, inherited
from rwmeta.workflow.recipe import Recipe, digest_of
from rwmeta.workflow.runner import Environment, Job

# The shell outlives a killed client, and leaves the mark from which the next one learns that the work is done.
_MARKING = 'mark=$1; shift; "$@" && : > "$mark"'


class LocalRunner(FolderRunner):
    """It uses no image and reserves no GPU. The packages of the task's Python stand in the image's place."""

    def __init__(self, home: Path, cache: Path) -> None:
        super().__init__(home)
        self._host, self._cache = Host(home), cache

    def environment(self, recipe: Recipe, params: Params, code: Path | None) -> Environment:
        found = self._host.environment(recipe, params, code)
        if any(given.mount_path[0] == "/" for given in recipe.inputs):  # The task may write such a path down.
            return replace(found, pins=found.pins | {"the place of the cache": str(self._cache)})
        return found

    def input_name(self, mount_path: str) -> str:
        return PurePosixPath(mount_path).name if mount_path[0] == "/" else ""

    def _execute(self, job: Job, folder: Path, marks: list[Path]) -> None:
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
        (folder / "node").write_text(platform.node())
        started_ns = (folder / "node").stat().st_mtime_ns
        command = [_expand(word, job, places) for word in (*recipe.command, *recipe.args)]
        env = inherited(recipe) | {name: _expand(value, job, places) for name, value in recipe.env.items()}
        env |= variables(job)
        running: list[subprocess.Popen[bytes]] = []
        with ThreadPoolExecutor(len(marks)) as pool:
            try:
                for index, mark in enumerate(marks):
                    process = subprocess.Popen(
                        ["/bin/sh", "-c", _MARKING, recipe.name, mark, *command],
                        cwd=folder / "work" / recipe.workdir,
                        env=env | {"JOB_COMPLETION_INDEX": str(index), "RWMETA_METRICS": f"{mark}.json"},
                        stdin=subprocess.DEVNULL,
                        stdout=2,  # Standard output is for rwmeta's own report.
                        pass_fds=[self._locks[job.key]],
                        process_group=0 if len(marks) > 1 else None,
                    )
                    running.append(process)
                waits = {pool.submit(process.wait): index for index, process in enumerate(running)}
                for wait in as_completed(waits):
                    if status := wait.result():
                        part = f" (completion {waits[wait]})" if len(marks) > 1 else ""
                        raise TaskFailed(
                            f"task {recipe.name}{part} ended with status {status}. Its files are in {folder}"
                        )
            finally:  # The other completions may be waiting for the one that failed.
                for process in (process for process in running if process.returncode is None):
                    with suppress(ProcessLookupError):
                        (os.killpg if len(marks) > 1 else os.kill)(process.pid, signal.SIGKILL)
                job.check_inputs(started_ns)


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


def _expand(word: str, job: Job, places: dict[str, Path]) -> str:
    """Put in the parameters, and the real places of absolute mount paths: mounting at them would need root."""
    if absolute := "|".join(re.escape(path) for path in places if path[0] == "/"):
        word = re.sub(rf"(?<![\w./}})*~-])(?:{absolute})(?![\w.-])", lambda match: str(places[match[0]]), word)
    return with_params(word, job.recipe, job.params)
