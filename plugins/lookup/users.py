"""What the roles need of the site's users. They are in its state, which the inventory must not read."""

from collections.abc import Callable
from typing import Any

from ansible.errors import AnsibleLookupError
from ansible.plugins.lookup import LookupBase

from rackwright.base.errors import RackwrightError
from rackwright.plan import make_plan, users
from rackwright.plan.storage_variables import keeps_homes
from rackwright.site import InvalidSiteError, load_site
from rackwright.state import secrets, trust, vault
from rackwright.state.users import everyone

DOCUMENTATION = """
name: users
short_description: The site's users, and their ways in
description:
  - Reads the site in the folder that the variable C(rackwright_site) names.
options:
  _terms:
    description: >-
      C(uids), C(homes_in_fileset), C(other_homes), C(s3_users), C(s3_keys), C(tenants), C(issuers), C(directory_ca),
      C(directory_password), C(door_certificate) or C(door_ca_key).
    required: true
"""
EXAMPLES = """
- name: Show every user's id
  ansible.builtin.debug:
    msg: "{{ lookup('rackwright.cluster.users', 'uids') }}"
"""


class LookupModule(LookupBase):
    def run(self, terms: list[str], variables: dict[str, Any], **_: Any) -> list[Any]:
        plan = make_plan(load_site(self._templar.template(variables["rackwright_site"])))
        directory, is_own = plan.cluster.access.directory, plan.cluster.access.own_certificate

        def secret(name: str) -> str:
            return secrets.find([name], plan.site.secrets_path, vault.reader(self._loader))[name]

        def s3_keys(key: str) -> dict[str, str]:
            return {person.access_key: person.s3_secret(key) for person in users.with_s3_keys(plan, everyone(plan))}

        def tenants(key: str) -> list[dict[str, str]]:
            return [
                {"digest": users.digest(s.token(key)), "team": s.team, "owner": s.owner, "namespace": s.namespace}
                for s in users.tenants(plan, everyone(plan))
            ]

        values: dict[str, Callable[[], Any]] = {
            "uids": lambda: [person.uid for person in everyone(plan)],
            "homes_in_fileset": lambda: users.homes(plan, everyone(plan)) if keeps_homes(plan) else [],
            "other_homes": lambda: [] if keeps_homes(plan) else users.homes(plan, everyone(plan)),
            "s3_users": lambda: users.s3_users(plan, everyone(plan)),
            "s3_keys": lambda: s3_keys(secret(secrets.USERS_KEY)) if plan.deploys else {},
            "tenants": lambda: tenants(secret(secrets.USERS_KEY)),
            "issuers": lambda: trust.issuers(plan),
            "directory_ca": lambda: trust.ca(plan, "directory", directory.ca_file) if directory else "",
            "directory_password": lambda: secret(secrets.DIRECTORY) if directory and directory.bind_dn else "",
            "door_certificate": lambda: trust.door_certificate(plan, secret(secrets.DOOR)) if is_own else "",
            "door_ca_key": lambda: "" if is_own else secret("ca_key"),
        }
        try:
            return [values[term]() for term in terms]
        except (RackwrightError, InvalidSiteError) as error:
            raise AnsibleLookupError(str(error)) from None
