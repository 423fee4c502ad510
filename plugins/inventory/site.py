"""The inventory of a Rackwright site."""

import re
import sys
from pathlib import Path
from typing import Any

import yaml
from ansible import context
from ansible.errors import AnsibleParserError
from ansible.plugins.inventory import BaseInventoryPlugin
from ansible.template import trust_as_template

from rackwright.plan import make_plan
from rackwright.plan.inventory import make_inventory
from rackwright.site import InvalidSiteError, load_site, overrides
from rackwright.site.load import DESCRIPTION
from rackwright.state.hostkeys import known_hosts_file, ssh_arguments

DOCUMENTATION = """
name: site
short_description: Hosts, groups and role variables from a site's cluster.yml
description:
  - Give the site's folder, or its cluster.yml, to C(-i). It needs no Vault password and no network.
"""
EXAMPLES = """
# In ansible.cfg, under [inventory]:
#   enable_plugins = rackwright.cluster.site
#   ignore_patterns = ^(?!cluster[.]yml$)
# Then:
#   ansible-inventory -i inventory/mine --graph
"""
_JINJA = re.compile(r"\{[{%#]|^#jinja2:")
_ROLE_VARIABLES = Path(__file__).with_name("role_variables.yaml")


def _as_text(value: Any) -> Any:
    """Leave untrusted only what Jinja could take for a template, so that the rest is listed as plain strings."""
    if isinstance(value, dict):
        return {key: _as_text(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_as_text(item) for item in value]
    return trust_as_template(value) if isinstance(value, str) and not _JINJA.search(value) else value


class InventoryModule(BaseInventoryPlugin):
    NAME = "rackwright.cluster.site"

    def verify_file(self, path: str) -> bool:
        # Ansible offers every file of an inventory folder. The sheet and the secrets are no inventories.
        return Path(path).is_file() and Path(path).with_name(DESCRIPTION).is_file()

    def parse(self, inventory: Any, loader: Any, path: str, cache: bool = True) -> None:
        super().parse(inventory, loader, path, cache)
        if Path(path).name != DESCRIPTION:
            return
        try:
            site = load_site(path)
        except InvalidSiteError as error:
            raise AnsibleParserError(f"the site has problems:\n{error}") from None
        derived = make_inventory(make_plan(site))
        for group, hosts in derived.groups.items():
            inventory.add_group(group)
            for host in hosts:
                inventory.add_host(host, group)
        # Not ansible_ssh_common_args: sites put their jump host there.
        host_keys = ssh_arguments(site.cluster.state_url)
        for option in ("ssh_extra_args", "scp_extra_args", "sftp_extra_args"):
            # The variable outranks the command line's flag, so it carries the flag too.
            derived.group_variables["all"][f"ansible_{option}"] = (
                f"{host_keys} {context.CLIARGS.get(option) or ''}".strip()
            )
        # AWX turns the setting off in the environment. Ansible would then put its own option before ours, and win.
        derived.group_variables["all"]["ansible_ssh_host_key_checking"] = True
        derived.group_variables["all"]["rackwright_site"] = str(site.folder)
        if (templates := site.folder / overrides.TEMPLATES).is_dir():
            derived.group_variables["all"]["rackwright_templates"] = str(templates)
        derived.group_variables["layer_switches"] |= {
            "ansible_python_interpreter": sys.executable,
            "switches_known_hosts": str(known_hosts_file(site.cluster.state_url)),
        }
        for name, template in yaml.safe_load(_ROLE_VARIABLES.read_text(encoding="utf-8")).items():
            inventory.set_variable("all", name, trust_as_template(template))
        for owner, variables in (*derived.group_variables.items(), *derived.host_variables.items()):
            for name, value in variables.items():
                inventory.set_variable(owner, name, _as_text(value))
