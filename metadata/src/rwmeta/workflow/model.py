"""What a workflow file may say. The same classes describe a workflow in Python."""

import posixpath
import re
from collections import Counter
from graphlib import CycleError, TopologicalSorter
from pathlib import PurePosixPath
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    FiniteFloat,
    StrictInt,
    model_validator,
)

from rwmeta import limits
from rwmeta.fields import Key, Kind, Name, Number, Params, Text, Value, VolumeName, spelled
from rwmeta.manifest import check_path
from rwmeta.workflow import units

PLACEHOLDER = re.compile(r"\{\{\s*params\.([^\s}]+)\s*\}\}")
PIECES = ".pieces"
"""The end of the name of a volume that holds the outputs of a foreach's pieces."""


class Typed(NamedTuple):
    """A parameter's value from a command line, with its entry for ``Task.spellings``."""

    value: object
    spellings: dict[str, str]


class Misplaced(ValueError):
    """A problem that a whole task or workflow shows, with the place in it to look at."""

    def __init__(self, message: str, *place: str | int) -> None:
        super().__init__(message)
        self.place = place


def _mount_path(path: str) -> str:
    check_path(path.removeprefix("/").removesuffix("/"))
    return path.removesuffix("/")


def piece_folder(word: str) -> str:
    """The folder that gathers the outputs for one value of a list."""
    return word.replace("%", "%25").replace("/", "%2F")


def _code_path(path: str) -> str:
    """A relative path, which may start with `..`."""
    plain = posixpath.normpath(path or "/")
    if below := re.sub(r"^(\.\.?(/|$))+", "", plain):
        check_path(below)
    return plain


MountPath = Annotated[str, AfterValidator(_mount_path)]
CodePath = Annotated[str, AfterValidator(_code_path)]
Variable = Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]
Word = Annotated[str, Field(max_length=100_000, pattern=r"^[^\x00]*$")]
Bound = StrictInt | FiniteFloat


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", populate_by_name=True)


class Input(Strict):
    """A volume, or the output of another task. ``name`` says which, where that task has several."""

    mount_path: MountPath
    name: VolumeName | None = None
    version: Number | Literal["latest", "previous", "production"] = "latest"
    from_: Name | None = Field(default=None, validation_alias="from", serialization_alias="from")

    @property
    def waits(self) -> bool:
        """Whether it must wait for the task that writes its volume."""
        return self.version in ("latest", "previous")

    @model_validator(mode="after")
    def _has_a_source(self) -> Self:
        if not (self.name or self.from_):
            raise ValueError("an input needs a volume's name, or 'from' and a task")
        if self.from_ and not self.waits:
            raise Misplaced("an input 'from' a task cannot have a fixed version or a stage: give its 'name'", "version")
        return self


class Output(Strict):
    name: Name
    mount_path: MountPath


class Range(Strict):
    """Whole numbers if both ends are."""

    low: Bound
    high: Bound
    log: bool = False

    @model_validator(mode="after")
    def _is_ordered(self) -> Self:
        if self.low > self.high or (self.log and self.low <= 0):
            raise ValueError("low must be at most high, and above 0 on a log scale")
        return self


class Choice(Strict):
    choices: list[Value] = Field(min_length=1)


class StopEarly(Strict):
    after_trials: int = Field(default=3, ge=1)
    after_step: int = Field(default=0, ge=0)


class Foreach(Strict):
    """The parameter is a list, or else each file or folder of the input with that mount path gives its value."""

    param: Key
    input: MountPath | None = None
    depth: int = Field(default=1, ge=1, le=limits.WORKFLOW_DEPTH)


class Search(Strict):
    metric: Key
    goal: Literal["maximize", "minimize"]
    trials: int = Field(ge=1, le=10_000)
    seed: int = Field(default=0, ge=0, lt=2**32)
    parallel: int = Field(default=4, ge=1, le=limits.PARALLEL)
    stop_early: StopEarly | None = None
    space: dict[Key, Range | Choice] = Field(min_length=1)


class Defaults(Strict):
    gpus: int = Field(default=0, ge=0)
    image: Text | None = None
    pull_secrets: list[Name] = Field(default_factory=list)
    code: list[CodePath] | None = None
    env: dict[Variable, Word] = Field(default_factory=dict)
    pass_env: list[Variable] = Field(default_factory=list)
    secrets: list[Variable] = Field(default_factory=list)
    cpus: float | None = Field(default=None, ge=0.001, le=10_000)
    memory: Annotated[int | None, BeforeValidator(units.size_bytes)] = Field(default=None, ge=2**20, lt=2**50)  # Bytes.
    timeout: Annotated[float | None, BeforeValidator(units.seconds)] = Field(default=None, gt=0, lt=2**31)  # Seconds.
    retries: int = Field(default=0, ge=0, le=100)


class Task(Defaults):
    name: Name
    kind: Kind = "dataset"
    command: list[Word] = Field(min_length=1)
    args: list[Word] = Field(default_factory=list)
    completions: int = Field(default=1, ge=1, le=10_000)
    params: Params = Field(default_factory=dict)
    spellings: dict[Key, dict[Word, Word]] = Field(default_factory=dict)
    """How a file typed its parameters' numbers, such as {"rate": {"0.001": "1e-3"}}."""
    search: Search | None = None
    foreach: Foreach | None = None
    inputs: list[Input] = Field(default_factory=list, max_length=100)
    outputs: list[Output] = Field(default_factory=list, max_length=100)
    after: list[Name] = Field(default_factory=list)
    evaluates: VolumeName | None = None

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        seen: list[PurePosixPath] = []
        for side in ("inputs", "outputs"):
            for index, mount in enumerate(getattr(self, side)):
                path = PurePosixPath(mount.mount_path)
                if clash := [other for other in seen if path.is_relative_to(other) or other.is_relative_to(path)]:
                    raise Misplaced(f"the mount paths {clash[0]} and {path} overlap", side, index, "mount_path")
                seen.append(path)
        known = {*self.params, *(self.search.space if self.search else ())}
        if self.foreach:
            self._check_foreach(self.foreach)
            known.add(self.foreach.param)
        for field, words in (("command", self.command), ("args", self.args), ("env", list(self.env.values()))):
            if unknown := {name for word in words for name in PLACEHOLDER.findall(word)} - known:
                raise Misplaced(f"{min(unknown)} is in neither params nor the search's space", field)
        return self

    def _check_foreach(self, each: Foreach) -> None:
        values = self.params.get(each.param)
        if self.search:
            raise Misplaced("a task has a search or a foreach, and not both", "foreach")
        if long := [output.name for output in self.outputs if len(output.name.removesuffix(PIECES)) > 120]:
            raise Misplaced(f"the name {long[0]} has more than 120 letters", "outputs")
        if each.input is not None:
            if each.input not in [given.mount_path for given in self.inputs]:
                raise Misplaced(f"no input has the mount path {each.input}", "foreach", "input")
            if values is not None:
                raise Misplaced(
                    f"{each.param} gets its values from the input: take it out of params", "foreach", "param"
                )
            return
        if not (isinstance(values, list) and 0 < len(values) <= limits.PIECES) or each.depth != 1:
            wanted = f"a list of 1 to {limits.PIECES} values in params"
            raise Misplaced(f"{each.param} must be {wanted}, unless foreach has an 'input'", "foreach")
        words = [piece_folder(self.word(each.param, value)) for value in values]
        for word, count in Counter(words).items():
            if count > 1 or word in ("", ".", "..") or len(word.encode()) > 255:
                cause = "is there twice" if count > 1 else "cannot name the folder of its outputs"
                raise Misplaced(f"the value {word[:60]!r} {cause}", "params", each.param)

    def word(self, name: str, value: object) -> str:
        """A parameter's value as it was typed. A list's values are joined with commas."""
        if isinstance(value, list):
            return ",".join(self.word(name, item) for item in value)
        return self.spellings.get(name, {}).get(spelled(value), spelled(value))


class Workflow(Strict):
    format: Literal[1] = 1
    name: Annotated[Name, Field(max_length=120)]
    defaults: Defaults = Field(default_factory=Defaults)
    tasks: list[Task] = Field(min_length=1, max_length=limits.TASKS)

    @model_validator(mode="after")
    def _can_run(self) -> Self:
        self.ordered()
        return self

    def ordered(self) -> list[Task]:
        """The tasks in an order in which they can run, with the defaults and each input's volume filled in."""
        tasks: dict[str, Task] = {}
        makers: dict[str, str] = {}
        for index, task in enumerate(self.tasks):
            if task.name in tasks:
                raise Misplaced(f"two tasks are named {task.name}", "tasks", index, "name")
            tasks[task.name] = task
            for position, output in enumerate(task.outputs):
                if output.name in makers or output.name.endswith((".code", ".curves", PIECES)):
                    cause = f"is an output of {makers[output.name]} already" if output.name in makers else ""
                    cause = cause or f"is for {output.name.rpartition('.')[2]}"
                    raise Misplaced(f"the volume {output.name} {cause}", "tasks", index, "outputs", position)
                makers[output.name] = task.name
        order: TopologicalSorter[str] = TopologicalSorter()
        complete = {}
        for index, task in enumerate(self.tasks):
            if unknown := set(task.after) - tasks.keys():
                raise Misplaced(f"there is no task {min(unknown)}", "tasks", index, "after")
            inputs = [
                _with_volume(given, tasks, makers, ("tasks", index, "inputs", position))
                for position, given in enumerate(task.inputs)
            ]
            if task.evaluates and (task.kind != "report" or task.evaluates not in [given.name for given in inputs]):
                raise Misplaced("only a report evaluates, and only a volume that it reads", "tasks", index, "evaluates")
            order.add(task.name, *task.after, *(given.from_ for given in inputs if given.from_))
            update: dict[str, Any] = {name: value for name, value in self.defaults if name not in task.model_fields_set}
            update |= {"inputs": inputs, "env": self.defaults.env | task.env}
            update["pass_env"] = sorted({*self.defaults.pass_env, *task.pass_env})
            update["secrets"] = sorted({*self.defaults.secrets, *task.secrets})
            if twice := set(update["secrets"]).intersection([*update["env"], *update["pass_env"]]):
                raise Misplaced(f"{min(twice)} is a secret, so it cannot be in env or pass_env too", "tasks", index)
            complete[task.name] = task.model_copy(update=update)
        try:
            return [complete[name] for name in order.static_order()]
        except CycleError as error:
            cycle = error.args[1]
            place = list(tasks).index(cycle[0])
            raise Misplaced(f"the tasks form a cycle: {' -> '.join(cycle)}", "tasks", place) from None


def _with_volume(given: Input, tasks: dict[str, Task], makers: dict[str, str], place: tuple[str | int, ...]) -> Input:
    if not given.from_:
        # A volume that this workflow makes must be made before it is read, unless its version is fixed.
        maker = makers.get(str(given.name)) if given.waits else None
        return given.model_copy(update={"from_": maker})
    if given.from_ not in tasks:
        raise Misplaced(f"there is no task {given.from_}", *place, "from")
    names = [output.name for output in tasks[given.from_].outputs]
    name = given.name or (names[0] if len(names) == 1 else None)
    if name not in names:
        raise Misplaced(
            f"'name' must be one of the outputs of {given.from_}: {', '.join(names) or 'it has none'}", *place
        )
    return given.model_copy(update={"name": name})
