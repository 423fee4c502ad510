"""The bundle that RACKWRIGHT_BUNDLE names. With it set, a controller takes everything from there, and asks no server.

The toolchain's bootstrap imports this, so it needs only the standard library.
"""

import os
import shutil
from collections.abc import Callable
from pathlib import Path

from rackwright.base import manifest
from rackwright.base.errors import RackwrightError

VARIABLE = "RACKWRIGHT_BUNDLE"


def root() -> Path | None:
    return Path(chosen).expanduser().resolve() if (chosen := os.environ.get(VARIABLE)) else None


def _refuse(bundle: Path, problems: list[manifest.Problem]) -> None:
    if problems:
        raise RackwrightError("\n  ".join([f"the bundle {bundle} differs from its manifest:", *map(str, problems)]))


def file(bundle: Path, path: str) -> Path:
    """One file, verified."""
    entry = manifest.read(bundle).files.get(path)
    if not entry:
        raise RackwrightError(f"the bundle {bundle} was gathered without {path}. Gather it again from this checkout.")
    _refuse(bundle, [fault] if (fault := manifest.fault(bundle, path, entry)) else [])
    return bundle / path


def part(bundle: Path, name: str, inputs: str | None = None) -> Path:
    """One folder at the top, verified. With ``inputs``, it must have been gathered for those."""
    listed = manifest.read(bundle)
    if name not in listed.parts:
        raise RackwrightError(f"the bundle {bundle} has no {name}/. It was gathered for the site {listed.site}.")
    if inputs is not None and listed.parts[name] != manifest.digest(inputs):
        raise RackwrightError(f"{name}/ in the bundle {bundle} is outdated. Gather it again from this checkout.")
    _refuse(bundle, manifest.problems(bundle, listed, f"{name}/"))
    return bundle / name


def wheel_options() -> list[str | Path]:
    """What makes pip and uv take the bundle's wheels, which they verify against the pins."""
    if not (bundle := root()):
        return []
    return ["--no-index", "--find-links", part(bundle, "wheels")]


def programs(bundle: Path, name: str, inputs: str) -> Callable[[Path], None]:
    """A build for ``cached`` that copies a part to bin/. The drive that carried it may not have kept the modes."""

    def copy(target: Path) -> None:
        shutil.copytree(part(bundle, name, inputs), target / "bin", copy_function=shutil.copyfile)
        for program in (target / "bin").iterdir():
            program.chmod(0o755)

    return copy
