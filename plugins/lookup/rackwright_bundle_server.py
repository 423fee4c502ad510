"""The part of the package that a bundle's host gets."""

from typing import Any

from ansible.plugins.lookup import LookupBase

from rackwright.monitoring.sources import sources

DOCUMENTATION = """
name: rackwright_bundle_server
short_description: The files of the bundle's server, as rackwright_config takes them
options:
  _terms:
    description: The folder on the host that is to hold them.
    required: true
"""

MODULES = ("errors.py", "bundle/manifest.py", "bundle/server.py")


class LookupModule(LookupBase):
    def run(self, terms: list[str], variables: dict[str, Any], **_: Any) -> list[Any]:
        return [[{"path": f"{terms[0]}/{path}", "content": text} for path, text in sources(MODULES).items()]]
