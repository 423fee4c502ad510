"""The field types that the API and workflows share."""

import json
import math
import re
from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, FiniteFloat, PlainSerializer, StrictBool, StrictInt, StrictStr

NAME = r"[A-Za-z0-9][A-Za-z0-9._-]{0,127}"
_IS_NAME = re.compile(NAME).fullmatch


def check_name(name: str) -> str:
    if not _IS_NAME(name):
        raise ValueError(
            f"{name[:140]!r} is not a name: use up to 128 ASCII letters, digits, '.', '_' and '-', "
            "and start with a letter or a digit"
        )
    return name


def check_volume(volume: str) -> str:
    """NAME, or TEAM/NAME for a volume that another team shares."""
    for part in volume.split("/", 1):
        check_name(part)
    return volume


def spelled(value: object) -> str:
    """A parameter's value as a word of a command."""
    return value if isinstance(value, str) else json.dumps(value)


def same_measure(one: float | None, other: float | None) -> bool:
    """Equality, for which NaN is NaN."""
    return one == other or repr(one) == repr(other)


def duration(started: datetime | None, finished: datetime | None) -> str | None:
    """The time between two moments as H:MM:SS, if both are known."""
    return str(timedelta(seconds=max(round((finished - started).total_seconds()), 0))) if started and finished else None


def explain(problem: Mapping[str, Any]) -> str:
    """One of pydantic's problems as ``place: cause``."""
    cause = {"extra_forbidden": "unknown field"}.get(problem["type"], problem["msg"].removeprefix("Value error, "))
    return ": ".join(filter(None, (".".join(map(str, problem["loc"])), cause)))


Name = Annotated[str, AfterValidator(check_name)]
VolumeName = Annotated[str, AfterValidator(check_volume)]
Digest = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]
Number = Annotated[int, Field(ge=1, lt=2**31)]
Text = Annotated[str, Field(max_length=1000, pattern=r"^[^\x00]*$")]
Key = Annotated[str, Field(pattern=r"^[A-Za-z0-9_][A-Za-z0-9_./-]{0,127}$")]
Value = StrictBool | StrictInt | Annotated[FiniteFloat, Field(strict=True)] | StrictStr
Params = Annotated[dict[Key, Value | list[Value]], Field(max_length=1000)]
# JSON has no NaN or infinity, so they travel and are stored as text.
Measure = Annotated[float, PlainSerializer(lambda n: n if math.isfinite(n) else json.dumps(n), when_used="json")]
Metrics = Annotated[dict[Key, Measure], Field(max_length=1000)]
Bounds = Annotated[dict[Key, FiniteFloat], Field(max_length=1000)]
Right = Literal["thresholds", "production", "grant"]
Kind = Literal["dataset", "model", "report"]
Stage = Literal["experiment", "validated", "production"]
