"""What the role repair takes from the package and from the site."""

from typing import Any

from ansible.errors import AnsibleLookupError
from ansible.plugins.lookup import LookupBase

from rackwright.base.errors import RackwrightError
from rackwright.operations.repair import package
from rackwright.plan import make_plan
from rackwright.plan.core import REPAIR
from rackwright.site import load_site
from rackwright.state import pki, secrets, vault

DOCUMENTATION = """
name: repair
short_description: The repair service's programs, site and secrets
description:
  - The role calls it on the controller.
options:
  _terms:
    description: >-
      C(archives). C(site_files), C(secrets) and C(public_key) read the site that the variable C(rackwright_site) names.
    required: true
"""
EXAMPLES = """
- name: Show the key with which the service logs in
  ansible.builtin.debug:
    msg: "{{ lookup('rackwright.cluster.repair', 'public_key') }}"
"""


class LookupModule(LookupBase):
    def _of_site(self, term: str, folder: str) -> Any:
        plan = make_plan(site := load_site(folder))
        if term == "site_files":
            return package.site_files(plan)
        names = {"ssh_key": secrets.REPAIR_KEY}
        if term == "secrets":
            names |= {"database_password": secrets.databases(plan)[REPAIR]}
            names |= {"bmc_password": secrets.BMC} if plan.mode("bmc") != "off" else {}
        found = secrets.find(names.values(), site.secrets_path, vault.reader(self._loader))
        own = {key: found[name] for key, name in names.items()}
        return own if term == "secrets" else pki.ssh_public_key(own["ssh_key"])

    def run(self, terms: list[str], variables: dict[str, Any], **_: Any) -> list[Any]:
        try:
            if terms == ["archives"]:
                return [package.archives()]
            return [self._of_site(terms[0], self._templar.template(variables["rackwright_site"]))]
        except RackwrightError as error:
            raise AnsibleLookupError(str(error)) from None
