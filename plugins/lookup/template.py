"""Renders a role's template, or the site's replacement for it."""

from pathlib import Path
from typing import Any

from ansible.errors import AnsibleLookupError
from ansible.plugins.lookup import LookupBase
from ansible.template import trust_as_template

DOCUMENTATION = """
name: template
short_description: Render a role's template, or the site's replacement for it
description:
  - A file C(ROLE/FILE) in the folder of replacements is taken in place of the role's C(templates/FILE).
  - To add to the role's text, a replacement includes C(ROLE/templates/FILE).
options:
  _terms:
    description: The templates, each as C(ROLE/FILE).
    required: true
  folder:
    description: The folder of replacements. The site's inventory sets it to C(SITE/templates).
    type: path
    vars:
      - name: rackwright_templates
"""
EXAMPLES = """
- name: Show what the role base would write to /etc/hosts
  ansible.builtin.debug:
    msg: "{{ lookup('rackwright.cluster.template', 'base/hosts.j2') }}"
"""
_ROLES = Path(__file__).parents[2] / "roles"


class LookupModule(LookupBase):
    def _render(self, term: str) -> str:
        role, _, name = term.partition("/")
        if not (file := _ROLES / role / "templates" / name).is_file():
            raise AnsibleLookupError(f"no role has the template {term}")
        if (folder := self.get_option("folder")) and Path(folder, term).is_file():
            file = Path(folder, term)
        templar = self._templar.copy_with_new_env(searchpath=[str(_ROLES)])
        try:
            text = templar.template(trust_as_template(file.read_text(encoding="utf-8-sig")), escape_backslashes=False)
        except Exception as error:  # Else an undefined variable would be blamed on the task's argument.
            raise AnsibleLookupError(f"cannot render {file}") from error
        return "" if text is None else str(text)

    def run(self, terms: list[str], variables: dict[str, Any], **options: Any) -> list[str]:
        self.set_options(var_options=variables, direct=options)
        return [self._render(term) for term in terms]
