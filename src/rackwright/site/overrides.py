"""Finds the templates and hooks in a site's folder that no converge uses."""

import os
import re
from pathlib import Path

from rackwright.base.paths import content_root
from rackwright.site.problems import suggest

TEMPLATES, HOOKS = "templates", "hooks"
_HOOKS = ("pre.yml", "post.yml")


def template_names() -> list[str]:
    """Return each role's templates, as ROLE/FILE."""
    return sorted(f"{file.parts[-3]}/{file.name}" for file in content_root().glob("roles/*/templates/*"))


def _name(file: Path) -> bytes:
    return rb"\b" + re.escape(os.fsencode(file.name)) + rb"""(?=["'\s]|$)"""


def _unmentioned(files: list[Path]) -> list[Path]:
    """Return those that none of the others includes or imports."""
    texts = {file: file.read_bytes() for file in files if file.is_file()}
    return [file for file in texts if not any(re.search(_name(file), texts[other]) for other in texts.keys() - {file})]


def unused(folder: Path) -> list[str]:
    """Return a warning for each file whose name suggests an override, and which is none."""
    known, warnings = template_names(), []
    for file in _unmentioned(sorted((folder / TEMPLATES).rglob("[!.]*"))):
        if (name := str(file.relative_to(folder / TEMPLATES))) not in known:
            advice = suggest(name, known, "Name it ROLE/FILE, as the role's README lists it.")
            warnings.append(f"{file} replaces no role's template, and is not used. {advice}")
    for file in _unmentioned(sorted((folder / HOOKS).glob("*"))):
        if re.match(r"(pre|post)([-_.]|$)", file.name, re.IGNORECASE) and file.name not in _HOOKS:
            warnings.append(f"{file} is not run. The hooks are {' and '.join(_HOOKS)}.")
    for other in sorted(folder.iterdir()):
        if other.name.lower() in (TEMPLATES, HOOKS) and not other.name.islower():
            warnings.append(f"{other} is not read. Rename it to {other.name.lower()}.")
    return warnings
