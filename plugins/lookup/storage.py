"""What the storage roles need from their site, but which must not be an inventory variable."""

from collections.abc import Callable
from typing import Any

from ansible.errors import AnsibleLookupError
from ansible.plugins.lookup import LookupBase

from rackwright.adapters.scale import site_files
from rackwright.base.errors import RackwrightError
from rackwright.plan import make_plan, storage_variables
from rackwright.site import InvalidSiteError, load_site
from rackwright.state import pki, secrets, vault

DOCUMENTATION = """
name: storage
short_description: The site's Storage Scale cluster, and the keys of its storage
description:
  - Reads the site in the folder that the variable C(rackwright_site) names.
options:
  _terms:
    description: C(cluster), C(known_hosts), C(ssh_public_key), C(owner_key), C(owner_secrets) or C(ingest_keys).
    required: true
"""
EXAMPLES = """
- name: Show the Storage Scale cluster
  ansible.builtin.debug:
    msg: "{{ lookup('rackwright.cluster.storage', 'cluster') }}"
"""


class LookupModule(LookupBase):
    def run(self, terms: list[str], variables: dict[str, Any], **_: Any) -> list[Any]:
        plan = make_plan(load_site(self._templar.template(variables["rackwright_site"])))

        def find(names: dict[str, str]) -> dict[str, str]:
            found = secrets.find(list(names.values()), plan.site.secrets_path, vault.reader(self._loader))
            return {key: secrets.with_access_key(plan, name, found[name]) for key, name in names.items()}

        values: dict[str, Callable[[], Any]] = {
            "cluster": lambda: storage_variables.client_cluster(plan),
            "known_hosts": lambda: site_files.known_hosts(plan),
            "ssh_public_key": lambda: pki.ssh_public_key(find({"key": secrets.SCALE_KEY})["key"]),
            "owner_key": lambda: site_files.owner_key(plan),
            "owner_secrets": lambda: find(storage_variables.owner_secrets(plan)),
            "ingest_keys": lambda: find(storage_variables.ingest_secrets(plan)),
        }
        try:
            return [values[term]() for term in terms]
        except (RackwrightError, InvalidSiteError) as error:
            raise AnsibleLookupError(str(error)) from None
