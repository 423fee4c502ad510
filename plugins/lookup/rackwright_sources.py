"""The files of a program of ours that runs on nodes as a service."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ansible.plugins.lookup import LookupBase

from rackwright.monitoring.sources import sources

DOCUMENTATION = """
name: rackwright_sources
short_description: Python files with their paths on a node, as rackwright_config takes them
options:
  _terms: {description: The folder on the node., required: true}
  modules: {description: Files of the package rackwright., type: list}
  module_utils: {description: Names in plugins/module_utils without rackwright_ and .py., type: list}
"""


class LookupModule(LookupBase):
    def run(
        self, terms: list[str], variables: dict[str, Any], modules: Sequence[str] = (), module_utils: Sequence[str] = ()
    ) -> list[Any]:
        texts = sources(modules)
        for name in (f"module_utils/rackwright_{name}.py" for name in module_utils):
            texts[f"ansible/{name}"] = (Path(__file__).parents[1] / name).read_text(encoding="utf-8")
            texts |= dict.fromkeys(("ansible/__init__.py", "ansible/module_utils/__init__.py"), "# By Rackwright.\n")
        return [[{"path": f"{terms[0]}/{path}", "content": text} for path, text in texts.items()]]
