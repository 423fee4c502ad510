"""What the service keeps with a build in order to run it again. Every later release must read it."""

import json
from collections.abc import Sequence
from typing import Any, Literal

from blake3 import blake3
from pydantic import BaseModel, ValidationError

from rwmeta import api
from rwmeta.errors import Conflict
from rwmeta.fields import Params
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

    def key(self, params: Params, inputs: Sequence[api.Version], image: str) -> str:
        """The digest of all that can change a task's result.

        Code counts by its content, so a commit that leaves it alone reruns nothing. Whether it was committed counts
        too: a build from uncommitted code can never be promoted, so it must not stand in for one that can.
        """
        pins = {
            "task": [
                self.workflow,
                self.name,
                self.kind,
                self.command,
                self.args,
                self.env,
                self.spellings,
                self.completions,
                self.gpus,
            ],
            "image": image,
            "params": params,
            "code": [self.stored_code and self.stored_code.digest, self.commit is not None],
            "inputs": [
                [given.mount_path, given.version == "latest", version.volume, version.digest]
                for given, version in zip(self.inputs, inputs, strict=True)
            ],
            "outputs": [[output.name, output.mount_path] for output in self.outputs],
        }
        return blake3(json.dumps(pins, sort_keys=True).encode()).hexdigest()
