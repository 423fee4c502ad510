"""Writes each role's README from its argument specs: python -m rackwright.cli.role_pages."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from rackwright.base.paths import content_root

Options = dict[str, dict[str, Any]]


def _rows(options: Options, prefix: str = "") -> Iterator[str]:
    for name, option in options.items():
        kind = f"list of {option['elements']}" if "elements" in option else option["type"]
        default = f"`{json.dumps(option['default'])}`" if "default" in option else ""
        choices = f" One of {', '.join(f'`{choice}`' for choice in option['choices'])}." if "choices" in option else ""
        meaning = f"{option['description']}{choices}".replace("|", r"\|")
        yield f"| `{prefix}{name}` | {kind} | {'required' if option.get('required') else default} | {meaning} |"
        yield from _rows(option.get("options", {}), f"{prefix}{name}{'[]' if 'elements' in option else ''}.")


def _entry_point(role: str, name: str, spec: dict[str, Any]) -> Iterator[str]:
    required = [variable for variable, option in spec["options"].items() if option.get("required")]
    yield from () if name == "main" else (f"## The entry point `{name}`", "")
    yield from (f"{spec['short_description']}.", "", "```yaml")
    yield from (f"- name: Run {role}", "  ansible.builtin.import_role:", f"    name: rackwright.cluster.{role}")
    yield from () if name == "main" else (f"    tasks_from: {name}",)
    yield from ("  vars:", *(f"    {variable}: ..." for variable in required)) if required else ()
    yield from ("```", "", "| variable | type | default | is |", "|---|---|---|---|", *_rows(spec["options"]), "")


def page(role: Path) -> str:
    specs = yaml.safe_load((role / "meta/argument_specs.yml").read_text(encoding="utf-8"))["argument_specs"]
    lines = [f"# rackwright.cluster.{role.name}", ""]
    for name, spec in specs.items():
        lines += _entry_point(role.name, name, spec)
    if templates := ", ".join(f"`{role.name}/{file.name}`" for file in sorted(role.glob("templates/*"))):
        lines += [f"A site can [replace or add to](../../docs/customizing.md#templates) {templates}.", ""]
    lines.append("See [Using a role by itself](../../docs/customizing.md#using-a-role-by-itself).")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    for folder in (content_root() / "roles").iterdir():
        (folder / "README.md").write_text(page(folder), encoding="utf-8")
