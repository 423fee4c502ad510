"""Hands samples to the node exporter. It runs on nodes."""

import re
from collections.abc import Iterable
from pathlib import Path

from rackwright.base.files import write_atomically

Sample = tuple[str, dict[str, str], float]
"""A name without the prefix, the labels and the value."""


def _label(name: str, value: str) -> str:
    """One bad line would cost the whole file, and values come from tools' output."""
    return f'{name}="' + re.sub(r'[^ -~]|["\\]', "_", value) + '"'


def write(file: Path, samples: Iterable[Sample]) -> None:
    series = {f"rackwright_{name}{{{','.join(map(_label, tags, tags.values()))}}}": n for name, tags, n in samples}
    write_atomically(file, "".join(f"{name} {value:.17g}\n" for name, value in sorted(series.items())).encode())
