"""Gives each profile with the key `extend` what the profile that it names has."""

from copy import deepcopy
from typing import Any

from rackwright.site.document import Document
from rackwright.site.hardware import shipped_names, shipped_profile
from rackwright.site.problems import Problem
from rackwright.site.unsupported import remedy_for

MAX_DEPTH = 10


def _merged(base: dict[str, Any], own: dict[str, Any]) -> dict[str, Any]:
    merged = deepcopy(base) | own
    for key in ("gpus", "interfaces"):
        if isinstance(old := base.get(key), dict) and isinstance(new := own.get(key), dict):
            # Another model would be held to this one's links and rates.
            is_other_model = new.get("model", old.get("model")) != old.get("model")
            merged[key] = new if is_other_model else deepcopy(old) | new
    return merged


def _whole(name: str, written: dict[str, Any], seen: tuple[str, ...] = ()) -> dict[str, Any]:
    """Raise ValueError with the message and the remedy."""
    own: dict[str, Any] = written[name] if isinstance(written[name], dict) else {}
    if not isinstance(base := own.get("extend"), str):
        return own
    if len(seen) == MAX_DEPTH:
        raise ValueError(f"it extends through more than the limit of {MAX_DEPTH} profiles", "Join some of them.")
    if base in shipped_names() and (base == name or base not in written):
        return _merged(shipped_profile(base).model_dump(exclude_unset=True), own)
    if base not in written:
        others = [other for other in (*written, *shipped_names()) if other != name]
        raise ValueError(f"unknown profile '{base[:80]}'", remedy_for("profile", base, others))
    if base in (chain := (*seen, name)):
        raise ValueError(f"profiles extend each other: {', '.join(chain)}, {base}", "Remove one 'extend'.")
    return _merged(_whole(base, written, chain), own)


def extend_profiles(document: Document) -> list[Problem]:
    """It changes the document's data."""
    profiles, problems = document.data.get("profiles"), []
    written = dict(profiles) if isinstance(profiles, dict) else {}
    for name in (name for name in written if isinstance(written[name], dict)):
        try:
            profiles[name] = _whole(name, written)
        except ValueError as error:
            problems.append(document.problem(("profiles", name, "extend"), *error.args))
            del profiles[name]  # What it lacks would only be more problems.
    return problems
