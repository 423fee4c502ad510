"""Finds a site's hook while site.yml is being read, which is before any host's variables are known."""

from pathlib import Path
from typing import Any

from ansible.plugins.lookup import LookupBase

from rackwright.site.load import DESCRIPTION
from rackwright.site.overrides import HOOKS

DOCUMENTATION = """
name: hook
short_description: The path of one of a site's hooks, or an empty text if it has none
description:
  - The site is the extra variable C(rackwright_site), which AWX's jobs have, or else the one that C(-i) names.
options:
  _terms:
    description: C(pre) or C(post).
    required: true
"""
EXAMPLES = """
- name: Show which playbook runs before a converge
  ansible.builtin.debug:
    msg: "{{ lookup('rackwright.cluster.hook', 'pre') }}"
"""


class LookupModule(LookupBase):
    def run(self, terms: list[str], variables: dict[str, Any], **_: Any) -> list[str]:
        sources = [variables.get("rackwright_site"), *variables.get("ansible_inventory_sources", ())]
        folders = [Path(str(source).removesuffix(DESCRIPTION)).absolute() for source in sources if source]
        sites = [folder for folder in folders if (folder / DESCRIPTION).is_file()][:1]
        return [next((str(file) for site in sites for file in site.glob(f"{HOOKS}/{term}.yml")), "") for term in terms]
