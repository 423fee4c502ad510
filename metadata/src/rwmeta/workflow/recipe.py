"""What the service keeps with a build in order to run it again. Every later release must read it."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, Literal

from blake3 import blake3
from pydantic import BaseModel, Field, ValidationError

from rwmeta import api
from rwmeta.errors import Conflict
from rwmeta.fields import Measure, Params
from rwmeta.workflow.model import Task


class Code(BaseModel):
    volume: str
    version: int
    digest: str


class Recipe(Task):
    """A task with its defaults filled in, and its code. A build's inputs are the task's, and then the code."""

    format: Literal[1] = 1
    workflow: str
    commit: str | None
    stored_code: Code | None
    workdir: str = "."  # The working folder, within the code.
    experiment: str | None = None  # Why it is not the team's: it is in Git, and not committed.
    reports: list[str] = Field(default_factory=list)  # The workflow's tasks that report on its outputs.
    workflow_file: str | None = None  # Its name, if it is YAML.
    rebuilding: bool = False
    forced: bool = False
    is_piece: bool = False
    pieces: dict[str, int] = Field(default_factory=dict)  # The builds that a foreach's build gathers, by folder.
    progress: list[tuple[int, Measure]] = Field(default_factory=list)  # What a trial wrote to RWMETA_PROGRESS.
    pinned: dict[str, str] = Field(default_factory=dict)  # What `pins` gave for the build that has this recipe.

    @classmethod
    def read(cls, stored: dict[str, Any] | None, label: str) -> "Recipe":
        if stored is None:
            raise Conflict(f"{label} was recorded with no recipe, so rwmeta cannot run it")
        try:
            return cls.model_validate(stored)
        except ValidationError:
            raise Conflict(f"{label} has a recipe from another program, or from a later release") from None

    def stored(self) -> dict[str, Any]:
        return self.model_dump(mode="json", by_alias=True)

    def kept(self) -> dict[str, Any]:
        """As the service keeps it: without what holds for one run only."""
        return self.stored() | {"rebuilding": False, "forced": False}

    def pins(self, params: Params, inputs: Sequence[api.Version], environment: Mapping[str, str]) -> dict[str, str]:
        """All that can change a task's result, as digests under the words that say why a task ran.

        Code counts by its content, so a commit that leaves it alone reruns nothing.
        """
        mounts = [[given.mount_path, given.version == "latest", given.name] for given in self.inputs]
        pinned = {
            "its command": [self.command, self.args],
            "its settings": [self.workflow, self.name, self.kind, self.completions, self.gpus, self.evaluates],
            "its mounts": [mounts, [[output.name, output.mount_path] for output in self.outputs]],
            "its code": [self.stored_code and self.stored_code.digest, self.workdir],
            **{f"the variable {name} in env": value for name, value in self.env.items()},
            **{f"the parameter {name}": [value, self.word(name, value)] for name, value in params.items()},
            **{
                f"the input {given.name} at {given.mount_path}": [version.volume, version.digest]
                for given, version in zip(self.inputs, inputs, strict=True)
            },
            **environment,
        }
        return {name: digest_of(value)[:32] for name, value in pinned.items()}


def digest_of(value: object) -> str:
    return blake3(json.dumps(value, sort_keys=True).encode()).hexdigest()
