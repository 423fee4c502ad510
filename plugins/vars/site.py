"""A site's group_vars/ and host_vars/, for a run whose inventory is a copy, as AWX's is."""

from functools import cache
from pathlib import Path
from typing import Any

from ansible import context
from ansible.plugins.loader import vars_loader
from ansible.plugins.vars import BaseVarsPlugin

DOCUMENTATION = """
name: site
short_description: The site's own variable files, when the inventory is a copy of the site's
description:
  - They then rank as they do with C(-i SITE), and may be encrypted whole. With C(-i SITE) it does nothing.
"""
EXAMPLES = """
# In ansible.cfg, under [defaults]:
#   vars_plugins_enabled = host_group_vars, rackwright.cluster.site
"""


@cache
def _is_copy(path: str, site: str) -> bool:
    sources = [Path(source).resolve() for source in context.CLIARGS.get("inventory") or ()]
    folders = {source if source.is_dir() else source.parent for source in sources}
    return Path(path).resolve() in folders and Path(site) not in folders


def _site(entity: Any) -> str | None:
    groups = entity.get_groups() if hasattr(entity, "get_groups") else [entity, *entity.get_ancestors()]
    return next((group.vars.get("rackwright_site") for group in groups if group.name == "all"), None)


class VarsModule(BaseVarsPlugin):
    is_stateless = True

    def get_vars(self, loader: Any, path: str, entities: Any) -> dict[str, Any]:
        entities = entities if isinstance(entities, list) else [entities]
        site = _site(entities[0]) if entities else None
        if not (site and _is_copy(path, site)):
            return {}
        found: dict[str, Any] = vars_loader.get("ansible.builtin.host_group_vars").get_vars(loader, site, entities)
        return found
