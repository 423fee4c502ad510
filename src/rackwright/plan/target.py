"""What a target is."""

from dataclasses import dataclass

UNITS = {
    "gbits_s": "Gb/s",
    "gbytes_s": "GB/s",
    "tflops_s": "TFLOP/s",
    "us": "us",
    "ms": "ms",
    "percent": "%",
    "requests_s": "requests/s",
    "samples_s": "samples/s",
}


@dataclass(frozen=True)
class Target:
    """A floor for a rate, or a ceiling for a time."""

    value: float
    unit: str
    """As it stands in field names: one of UNITS."""
    source: str
    expected: float | None = None
    """What healthy hardware reaches, where that is known."""


def chosen(value: float | None, unit: str, key: str) -> Target | None:
    """The site's own."""
    return Target(value, unit, f"targets.{key} in cluster.yml") if value else None
