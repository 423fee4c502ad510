"""The requests and replies of version 1 of the API. A reply may gain fields; none is removed."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import islice
from typing import Annotated, Any, Generic, Literal, TypeVar
from uuid import UUID

from pydantic import AfterValidator, AwareDatetime, BaseModel, Field

from rwmeta import limits
from rwmeta.fields import Bounds, Digest, Kind, Measure, Metrics, Name, Number, Params, Right, Stage, Text, VolumeName
from rwmeta.manifest import check_path, check_path_or_all

LAST_ERASURE = "Rwmeta-Last-Erasure"
"""A header of every reply once anything was erased. When its value changes, a client looks through its cache."""
PAGE_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
"""Of each page under /ui/."""
COMPOSED = "rwmeta.volumes"
"""The workflow of the builds that make a version from stored ones, such as a subset. They run no code."""
T = TypeVar("T")
Few = Annotated[list[T], Field(max_length=limits.PAGE)]
PathOrAll = Annotated[str, AfterValidator(check_path_or_all), Field(description="A file, a folder, or `.` for all.")]


def in_pages(items: Iterable[T]) -> Iterator[list[T]]:
    remaining = iter(items)
    while batch := list(islice(remaining, limits.PAGE)):
        yield batch


class Page(BaseModel, Generic[T]):
    items: list[T]
    next: str | None = Field(default=None, description="Pass it as `after` for the next page.")


class Identity(BaseModel):
    team: str
    name: str


class Volume(BaseModel):
    team: str
    name: str
    latest: int | None = Field(description="The caller's. Null if there are only trials and others' experiments.")
    shared: bool
    keep: int | None
    production: int | None = Field(default=None, description="Of those in that stage, the one promoted last.")


class VolumeChange(BaseModel):
    shared: bool | None = None
    keep: int | None = Field(default=None, ge=0, lt=2**31, description="0 keeps every version.")


class Version(BaseModel):
    team: str
    name: str
    version: int
    digest: str
    files: int
    size_bytes: int
    kind: Kind
    stage: Stage
    created: datetime
    created_by: str
    was_latest: bool = Field(default=True, description="False for a trial or an experiment that never was the team's.")
    erased_files: int = 0
    stale: bool = Field(default=False, description="Whether it was derived from a file that has been erased since.")

    @property
    def volume(self) -> str:
        return f"{self.team}/{self.name}"


class File(BaseModel):
    path: Annotated[str, AfterValidator(check_path)]
    digest: Digest
    size: int = Field(ge=0, le=limits.FILE_BYTES)
    executable: bool = False


class StoredFile(File):
    damaged: bool = False
    location: str | None = Field(default=None, description="A signed URL, or a path on the shared file system.")


class Entry(BaseModel):
    name: str
    file: StoredFile | None = Field(description="Null for a folder.")


class Paths(BaseModel):
    paths: Few[PathOrAll]


class Change(BaseModel):
    path: str
    change: Literal["added", "removed", "changed"]


class UploadStart(BaseModel):
    resume_version: Number | None = None


class Upload(BaseModel):
    version: int
    attempt: int
    sealed_digest: str | None = Field(default=None, description="Set if the version to resume is whole already.")


class Batch(BaseModel):
    attempt: Number
    files: Few[File]


class Wanted(BaseModel):
    """Where to put each blob that the store lacks. A null means in parts."""

    locations: dict[str, str | None]


class Digests(BaseModel):
    digests: Few[Digest]


class Soundness(BaseModel):
    sound: bool


class Findings(BaseModel):
    damaged: Few[Digest] = Field(default_factory=list)
    sound: Few[Digest] = Field(default_factory=list)


class PartRequest(BaseModel):
    handle: Text | None = None
    number: int = Field(ge=1, le=limits.PARTS)


class Part(BaseModel):
    handle: str
    url: str


class Parts(BaseModel):
    handle: Text
    etags: list[Text] = Field(max_length=limits.PARTS)


class Draft(BaseModel):
    """A version that is uploaded and not yet sealed."""

    name: Name
    version: Number
    digest: Digest


class Use(BaseModel):
    """An input of a new build. One that ``follows`` its volume makes the build stale when the volume changes."""

    volume: VolumeName
    version: Number
    follows: bool = True
    digest: Digest | None = Field(default=None, description="As it was read. An erasure changes it.")


class Copy(Paths):
    volume: Name
    version: Number
    to: PathOrAll = "."


class Composition(BaseModel):
    how: Literal["subset", "join"]
    sources: Few[Use] = Field(min_length=1)
    params: Params = Field(default_factory=dict)


class Changes(BaseModel):
    digest: Digest = Field(description="Of the manifest of the draft's own files.")
    removed: list[PathOrAll] = Field(default_factory=list, max_length=limits.REMOVED_PATHS)


class Link(BaseModel):
    """An input or an output of a build."""

    volume: str
    version: int
    digest: str
    kind: Kind
    follows: bool = False
    erased_files: int = 0
    stale: bool = False


class Facts(BaseModel):
    uid: UUID = Field(description="Chosen by the client, so that a repeated request records one build.")
    workflow: Name
    task: Name
    kind: Kind
    key: Digest | None = Field(default=None, description="The digest of the pins, by which a build is reused.")
    commit: Annotated[str, Field(pattern=r"^[0-9a-f]{40}([0-9a-f]{24})?$")] | None = None
    image: Text | None = None
    params: Params = Field(default_factory=dict)
    metrics: Metrics = Field(default_factory=dict)
    nodes: list[Text] = Field(default_factory=list, max_length=10_000)
    started: AwareDatetime
    finished: AwareDatetime
    reproduces: Number | None = None


class NewBuild(Facts):
    inputs: Few[Use] = Field(default_factory=list)
    outputs: Few[Draft] = Field(default_factory=list)
    recipe: dict[str, Any] | None = None
    packages: list[Text] = Field(default_factory=list, max_length=10_000)
    current: bool = Field(default=True, description="Whether it becomes its task's current build.")


class Build(Facts):
    id: int
    created_by: str
    inputs: list[Link]
    outputs: list[Link]


class FullBuild(Build):
    recipe: dict[str, Any] | None
    packages: list[str]
    stale: bool = Field(default=False, description="Whether a file that has been erased since went into it.")


class Current(BaseModel):
    """The build that stands for a task, and how to run the task again."""

    build: Number
    recipe: dict[str, Any] | None = None
    experiment: bool = Field(default=False, description="Whether it stands for the caller only, and not for the team.")


class TaskNames(BaseModel):
    tasks: Few[Name]


class Definitions(TaskNames):
    """A workflow's tasks, with the recipes of those whose code is the team's."""

    recipes: dict[Name, dict[str, Any]] = {}


class Graph(BaseModel):
    builds: list[Build]
    truncated: bool


class Stale(BaseModel):
    workflow: str
    task: str
    build: int
    reasons: list[str]
    blocked: bool = Field(default=False, description="Whether it cannot be rebuilt. The last reason says why.")


class Thresholds(BaseModel):
    at_least: Bounds = Field(default_factory=dict)
    at_most: Bounds = Field(default_factory=dict)


class Promotion(BaseModel):
    to: Stage
    reason: Text = ""


class AuditEntry(BaseModel):
    id: int
    time: datetime
    by: str
    action: Literal["thresholds", "promoted", "demoted", "refused"]
    version: int | None
    stage: Stage
    detail: dict[str, Any]


class RightChange(BaseModel):
    name: Name = Field(description="A token's holder.")
    right: Right
    granted: bool


class RightEntry(RightChange):
    time: datetime
    by: str


class EraseRequest(BaseModel):
    """With a path, the bytes of that file or folder go from all of the team's volumes. Without, whole versions go."""

    uid: UUID = Field(description="Chosen by the client, so that a repeated request erases once.")
    path: Annotated[str, AfterValidator(lambda path: path if path == "." else check_path(path))] | None = None
    version: Number | None = None
    reason: Text
    dry_run: bool = True


class Tombstone(BaseModel):
    uid: UUID
    time: datetime
    by: str
    reason: str
    volume: str
    version: int | None
    path: str | None


class Uids(BaseModel):
    uids: list[UUID]


class ErasedFile(File):
    id: int


class Share(BaseModel):
    """Some files of a version, with the first of their paths."""

    volume: str
    version: int
    files: int
    example: str


class Derived(BaseModel):
    """The versions that were derived from a file."""

    versions: list[Version]
    other_teams_builds: int = 0
    erasures: list[Tombstone] = Field(default_factory=list)


class Erasure(BaseModel):
    done: bool
    erased: list[Share]
    kept: list[Share] = Field(description="Versions that stay, and that hold bytes of the erased versions too.")
    blobs: int
    derived: Derived
    beyond_reach: list[str]


class Step(BaseModel):
    """A task of a run, or an attempt."""

    number: Number
    state: Literal[
        "waiting", "running", "succeeded", "reused", "failed", "skipped", "stopped", "preempted", "cancelled", "lost"
    ] = "waiting"
    build: Number | None = None
    message: Text | None = Field(default=None, description="Why it ran, or why it did not succeed.")
    started: AwareDatetime | None = None
    finished: AwareDatetime | None = None


class RunTask(Step):
    workflow: Name
    task: Name
    needs: list[Number] = Field(default_factory=list, description="The numbers of the tasks that come first.")


class Attempt(Step):
    """One try of a task, of a search's trial, or of a piece of a foreach."""

    task: Number
    part: Text = Field(default="", description="Which trial or piece, such as `rate=0.1`.")
    key: Digest
    nodes: list[Text] = Field(default_factory=list, max_length=10_000)
    progress: list[tuple[int, Measure]] = Field(default_factory=list, description="Of a trial that was stopped early.")
    curves: Number | None = Field(
        default=None, description="The version of WORKFLOW.curves with its TensorBoard files."
    )
    live_curves: Text | None = Field(default=None, description="Their folder while it runs.")


class Log(BaseModel):
    """Some whole lines of an attempt's output."""

    number: Number
    attempt: Number
    start: int = Field(ge=0, lt=2**63, description="How many characters the attempt wrote before these.")
    text: str = Field(max_length=limits.LOG_CHUNK, pattern=r"^[^\x00]*$")


class NewRun(BaseModel):
    uid: UUID = Field(description="Chosen by the client, so that a repeated request adds one run.")
    name: Text
    job: Name | None = None
    tasks: list[RunTask] = Field(min_length=1)


class Run(BaseModel):
    id: int
    name: str = Field(description="Its workflow, or what it rebuilds or reproduces.")
    state: Literal["waiting", "running", "succeeded", "failed", "cancelled", "lost"]
    created_by: str
    created: datetime
    finished: datetime | None
    job: str | None = Field(description="The job that runs it, if it was submitted.")
    message: str | None
    cancelling: bool
    mlflow: dict[str, str] = Field(description="The id of MLflow's experiment for each workflow.")


class FullRun(Run):
    tasks: list[RunTask]
    attempts: list[Attempt] = Field(default_factory=list)


class Started(BaseModel):
    """What earlier processes of a run have recorded."""

    last_attempt: int
    last_log: int
    builds: list[int]


class Ending(BaseModel):
    state: Literal["succeeded", "failed", "cancelled"]
    message: Text | None = None
    mlflow: dict[Name, Name] = Field(default_factory=dict)


class News(BaseModel):
    tasks: Few[RunTask] = Field(default_factory=list)
    attempts: Few[Attempt] = Field(default_factory=list)
    logs: Few[Log] = Field(default_factory=list)
    ending: Ending | None = None
