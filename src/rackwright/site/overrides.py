"""Finds the templates and hooks in a site's folder that no converge uses."""

from pathlib import Path

from rackwright.base.paths import content_root
from rackwright.site.problems import suggest

TEMPLATES, HOOKS = "templates", "hooks"
_HOOKS = ("pre.yml", "post.yml")


def template_names() -> list[str]:
    """Return each role's templates, as ROLE/FILE."""
    return sorted(f"{file.parts[-3]}/{file.name}" for file in content_root().glob("roles/*/templates/*"))


def unused(folder: Path) -> list[str]:
    """Return a warning for each file whose name suggests an override, and which is none."""
    known, warnings = template_names(), []
    for file in sorted((folder / TEMPLATES).rglob("[!.]*")):
        if file.is_file() and (name := str(file.relative_to(folder / TEMPLATES))) not in known:
            advice = suggest(name, known, "Name it ROLE/FILE, as the role's README lists it.")
            warnings.append(f"{file} replaces no role's template, and is not used. {advice}")
    for file in sorted((folder / HOOKS).glob("*")):
        if file.name.lower().startswith(("pre.", "post.")) and file.name not in _HOOKS:
            warnings.append(f"{file} is not run. The hooks are {' and '.join(_HOOKS)}.")
    return warnings
