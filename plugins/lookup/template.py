"""Renders a role's template, or the site's replacement for it."""

import os
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleLookupError
from ansible.plugins.lookup import LookupBase
from ansible.template import trust_as_template

DOCUMENTATION = """
name: template
short_description: Render a role's template, or the site's replacement for it
description:
  - A file C(ROLE/FILE) in the folder C(rackwright_templates) is taken in place of the role's C(templates/FILE).
  - The site's inventory sets that variable to C(SITE/templates).
  - To add to the role's text, a replacement includes C(ROLE/templates/FILE).
options:
  _terms:
    description: The templates, each as C(ROLE/FILE).
    required: true
"""
EXAMPLES = """
# The template needs its role's defaults, so this goes in a play that has the role base.
- name: Show what the role base would write to /etc/hosts
  ansible.builtin.debug:
    msg: "{{ lookup('rackwright.cluster.template', 'base/hosts.j2') }}"
"""
_ROLES = Path(__file__).parents[2] / "roles"


class LookupModule(LookupBase):
    def _render(self, term: str, folder: str) -> str:
        role, _, name = term.partition("/")
        if not (file := _ROLES / role / "templates" / name).is_file():
            raise AnsibleLookupError(f"no role has the template {term}")
        is_replaced = bool(folder) and os.path.lexists(Path(folder, term))
        file = Path(folder, term) if is_replaced else file
        templar = self._templar.copy_with_new_env(searchpath=[str(_ROLES), *([folder] if is_replaced else [])])
        # Jinja would drop an included file's last line break, and join the next line to it.
        overrides = {"keep_trailing_newline": is_replaced}
        try:
            source = trust_as_template(file.read_text(encoding="utf-8-sig"))
            text = templar.template(source, escape_backslashes=False, overrides=overrides)
        except Exception as error:  # Else an undefined variable would be blamed on the task's argument.
            raise AnsibleLookupError(f"cannot render {file}") from error
        return "" if text is None or str(text).isspace() else str(text)

    def run(self, terms: list[str], variables: dict[str, Any], **_: Any) -> list[str]:
        folder = str(self._templar.template(variables.get("rackwright_templates", "")))
        if folder and not (Path(folder).is_absolute() and Path(folder).is_dir()):
            raise AnsibleLookupError(f"rackwright_templates is {folder}, which is not the full path of a folder")
        return [self._render(term, folder) for term in terms]
