"""A job's folder, which outlives a killed client: its code, outputs, metrics, and a mark for each completion."""

import json
import math
import os
import shutil
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path, PurePath

from pydantic import TypeAdapter, ValidationError

from rwmeta import limits
from rwmeta.client import blobs
from rwmeta.client.cache import files_under, locked, remove_tree
from rwmeta.errors import TaskFailed
from rwmeta.fields import Metrics, Params, explain, same_measure
from rwmeta.workflow.early import StoppedEarly, read_progress
from rwmeta.workflow.model import PLACEHOLDER
from rwmeta.workflow.recipe import Recipe, digest_of
from rwmeta.workflow.runner import Job, Result


@dataclass(frozen=True)
class Kept:
    """What a job keeps from one attempt to the next, and from one run to the next, until it succeeds."""

    folder: Path

    @property
    def curves(self) -> Path:
        return self.folder / "curves"

    @property
    def progress(self) -> Path:
        return self.folder / "progress"

    def has_checkpoint(self) -> bool:
        return _has_a_file(self.folder / "checkpoints")

    def make(self) -> None:
        for folder in (self.folder, self.folder / "checkpoints", self.curves):
            folder.mkdir(exist_ok=True)

    def add_nodes(self, nodes: Iterable[str]) -> None:
        with (self.folder / "nodes").open("a") as file:
            file.writelines(f"{node}\n" for node in nodes)

    def nodes(self) -> list[str]:
        return (self.folder / "nodes").read_text().splitlines() if (self.folder / "nodes").exists() else []


class FolderRunner(ABC):
    parallel = 256  # The scheduler holds them to the team's quota.

    def __init__(self, home: Path) -> None:
        self._jobs = home / "jobs"
        self._locks: dict[str, int] = {}

    def slots(self, recipe: Recipe) -> tuple[int, bool]:
        return 1, False

    def folder_for(self, key: str, forced_by: int | None) -> str:
        note = self._jobs / f"{key}.forced"
        if forced_by is not None:
            blobs.write([str(forced_by).encode()], note, self._jobs, 0o666, None)
            return digest_of([key, forced_by])
        return digest_of([key, int(note.read_text())]) if note.exists() and note.stat().st_size else key

    def kept(self, key: str) -> Kept:
        return Kept(self._jobs / f"{key}.kept")

    @contextmanager
    def claim(self, key: str, waiting: Callable[[], object]) -> Iterator[None]:
        waiting()
        with locked(self._jobs / f"{key}.lock", waiting) as self._locks[key]:
            try:
                yield
            except StoppedEarly:
                self._discard(key)
                raise
            self._discard(key)

    def _discard(self, key: str) -> None:
        # Renamed first, so that a kill leaves no job that is marked as done and lacks files.
        remove_tree(discarded := self._jobs / f"{key}.old")
        if (self._jobs / key).exists():
            remove_tree((self._jobs / key).rename(discarded))
        remove_tree(self.kept(key).folder)

    def _marks(self, job: Job) -> list[Path]:
        return [self._jobs / job.key / f"done-{index}" for index in range(job.recipe.completions)]

    def _is_done(self, job: Job) -> bool:
        return all(mark.exists() for mark in self._marks(job))

    def run(self, job: Job) -> Result:
        folder, recipe, kept = self._jobs / job.key, job.recipe, self.kept(job.key)
        marks = self._marks(job)
        if not self._is_done(job):
            kept.make()
            try:
                self._execute(job, folder, marks)
            finally:
                if job.edited:  # Nothing that it has made is known to come from the stored version.
                    marks[0].unlink(missing_ok=True)
                    remove_tree(kept.folder / "checkpoints")
            if job.edited:
                raise TaskFailed(
                    f"task {recipe.name}: its input at {job.edited[0]} was changed while it ran, by it or by a task "
                    f"beside it. Inputs are shared, so edit a copy. Its files are in {folder}"
                )
        outputs = {output.name: mounted(folder, recipe, output.mount_path) for output in recipe.outputs}
        for output in recipe.outputs:
            if not _has_a_file(outputs[output.name]):
                marks[0].unlink()
                raise TaskFailed(
                    f"task {recipe.name} wrote no file to its output {output.name} at {output.mount_path}. "
                    f"Its files are in {folder}"
                )
        try:
            progress = read_progress(kept.progress, finished=True) if recipe.search else []
        except TaskFailed:
            marks[0].unlink()
            raise
        return Result(
            progress=progress,
            outputs=outputs,
            folder=folder,
            metrics=_metrics(recipe, marks),
            nodes=sorted({*(folder / "node").read_text().splitlines(), *kept.nodes()}),
            started=datetime.fromtimestamp((folder / "node").stat().st_mtime, UTC),
            finished=datetime.fromtimestamp(max(mark.stat().st_mtime for mark in marks), UTC),
        )

    @abstractmethod
    def _execute(self, job: Job, folder: Path, marks: list[Path]) -> None:
        """Leave the marks, dated at the end, and the file `node` with a node on each line, dated at the start."""


def _has_a_file(folder: Path) -> bool:
    return any(names for _, _, names in os.walk(folder, followlinks=True))


def mounted(folder: Path, recipe: Recipe, mount_path: str) -> Path:
    return folder / "mounts" / mount_path[1:] if mount_path[0] == "/" else folder / "work" / recipe.workdir / mount_path


def prepare(job: Job, folder: Path) -> None:
    """Lay out the code, and an empty folder for each mount."""
    # A part of a job is not kept: its outputs are mixed with what the other parts left half written.
    remove_tree(folder)
    (folder / "work" / job.recipe.workdir).mkdir(parents=True)
    for file in files_under(job.code) if job.code else ():
        copy = folder / "work" / file.relative_to(str(job.code))
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(file, copy)
    for mount_path in (*job.inputs, *(output.mount_path for output in job.recipe.outputs)):
        if (place := mounted(folder, job.recipe, mount_path)).exists():
            raise TaskFailed(f"task {job.recipe.name}: its code has {mount_path}, which is a mount path too")
        place.mkdir(parents=True)


def date(file: Path, text: str, timestamp: float | None) -> None:
    file.write_text(text)
    if timestamp:
        os.utime(file, (timestamp, timestamp))


def timed_out(recipe: Recipe, folder: Path) -> TaskFailed:
    return TaskFailed(f"task {recipe.name} ran past its timeout of {recipe.timeout:g} s. Its files are in {folder}")


def variables(job: Job, kept: PurePath) -> dict[str, str]:
    """``kept`` is where the task sees the folder of its Kept."""
    inputs = {path: {"volume": version.volume, "version": version.version} for path, version in job.versions.items()}
    return {
        "RWMETA_PARAMS": json.dumps(job.params),
        "RWMETA_INPUTS": json.dumps(inputs),
        "RWMETA_COMPLETIONS": str(job.recipe.completions),
        "RWMETA_CPUS": str(math.ceil(job.recipe.cpus or 1)),
        "RWMETA_MEMORY": str(job.recipe.memory or ""),
        "RWMETA_CHECKPOINTS": str(kept / "checkpoints"),
        "RWMETA_TENSORBOARD": str(kept / "curves"),
        "RWMETA_PROGRESS": str(kept / "progress"),
    }


def command_of(recipe: Recipe, params: Params, first: Callable[[str], str] = str) -> list[str]:
    """Put in the parameters, after ``first`` has had each word. A word that is just a list becomes its values."""
    words = []
    for word in (*recipe.command, *recipe.args):
        if (alone := PLACEHOLDER.fullmatch(word)) and isinstance(values := params[alone[1]], list):
            words += [recipe.word(alone[1], value) for value in values]
        else:
            words.append(with_params(first(word), recipe, params))
    return words


def with_params(word: str, recipe: Recipe, params: Params) -> str:
    return PLACEHOLDER.sub(lambda match: recipe.word(match[1], params[match[1]]), word)


def _metrics(recipe: Recipe, marks: list[Path]) -> Metrics:
    metrics: Metrics = {}
    for mark in marks:
        if not (file := mark.with_suffix(".json")).exists():
            continue
        try:
            if file.stat().st_size > limits.METRICS_BYTES:
                raise ValueError(f"it is larger than {limits.METRICS_BYTES} bytes")
            written = json.loads(file.read_bytes())
            if isinstance(written, dict):  # pandas and JavaScript write NaN as null.
                written = {name: math.nan if value is None else value for name, value in written.items()}
            found = TypeAdapter(Metrics).validate_python(written)
            if twice := [name for name, value in found.items() if not same_measure(metrics.get(name, value), value)]:
                raise ValueError(f"another completion gave {twice[0]} another value")
        except ValueError as error:
            mark.unlink()
            cause = explain(error.errors()[0]) if isinstance(error, ValidationError) else error
            raise TaskFailed(f"task {recipe.name}: {file} must be a JSON object of numbers: {cause}") from None
        metrics |= found
    return metrics
