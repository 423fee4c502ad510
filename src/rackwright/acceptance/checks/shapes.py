"""The shapes that the probes' answers have. A value of another shape is no reading, so it cannot pass."""

from functools import cache
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, StrictBool, StrictInt, TypeAdapter, ValidationError

Text = Annotated[str, Field(strict=True, pattern=r"\S")]
Number = Annotated[float, Field(strict=True, allow_inf_nan=False)]
Positive = Annotated[Number, Field(gt=0)]
Version = Annotated[str, Field(strict=True, pattern=r"^[0-9]+\.[0-9.]+$")]
Texts = Annotated[list[Text], Field(strict=True)]


class Attempt(BaseModel):
    failure: Text | None


class PodTraffic(BaseModel):
    peers: dict[str, Text | None]
    service: Text | None
    unfenced: Texts


class _SystemdClock(BaseModel, extra="forbid"):
    synchronised: StrictBool
    offset_s: None


class _ChronyClock(BaseModel):
    synchronised: StrictBool
    offset_s: Number
    stratum: StrictInt


class _Sshd(BaseModel):
    passwordauthentication: Literal["yes", "no"]


class _Tools(BaseModel):
    fio: StrictBool
    iperf3: StrictBool
    ib_write_bw: StrictBool = False


class _S3Server(BaseModel):
    live: StrictBool
    certificate_days: Number = 0


class _RdmaPort(BaseModel):
    device: Text
    up: StrictBool


FACTS: dict[str, Any] = {
    "clock": _ChronyClock | _SystemdClock,
    "sshd": _Sshd,
    "tools": _Tools,
    "s3_server": _S3Server,
    "cpu_cores": StrictInt,
    "memory_gib": Number,
    "unattended_upgrades": StrictBool,
    "unheld_kernels": Texts,
    "stale_hca_settings": Texts,
    "no_rdma": Texts,
    "trusted": Texts,
    "drives": Texts,
    "rdma_ports": Annotated[list[_RdmaPort], Field(strict=True)],
    "speeds_mbits_s": dict[str, StrictInt],
}
"""The facts that a check does more with than compare them to the description."""
_adapter = cache(TypeAdapter)


def misfit(value: Any, shape: Any) -> str | None:
    """Say where a value departs from a shape."""
    try:
        _adapter(shape).validate_python(value)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(str(step) for step in first["loc"] if not str(step).startswith("_"))
        return f"{place or 'it'} is {'absent' if first['type'] == 'missing' else repr(first['input'])[:80]}"
    return None
