"""What a play needs from its site, but which must not be an inventory variable."""

from typing import Any

from ansible.errors import AnsibleLookupError
from ansible.plugins.lookup import LookupBase

from rackwright.adapters.foreman.objects import site_objects
from rackwright.adapters.foreman.site_files import locate
from rackwright.adapters.images import catalogue
from rackwright.base.cache import cached
from rackwright.base.errors import RackwrightError
from rackwright.plan import make_plan, monitoring
from rackwright.plan.inventory import hosts_file
from rackwright.site import load_site
from rackwright.state import backups, pki, secrets, vault
from rackwright.state.store import open_store

DOCUMENTATION = """
name: site
short_description: The site's names and secrets
description:
  - Reads the site in the folder that the variable C(rackwright_site) names.
options:
  _terms:
    description: >-
      C(hosts_file), C(s3_keys), C(provisioning), C(foreman_objects), C(images), C(database_passwords),
      C(kubernetes_secrets), C(backup_public_key), C(metadata_backups), or the name of a secret.
    required: true
"""
EXAMPLES = """
- name: Show the site's CA
  ansible.builtin.debug:
    msg: "{{ lookup('rackwright.cluster.site', 'ca_certificate') }}"
"""


class LookupModule(LookupBase):
    def run(self, terms: list[str], variables: dict[str, Any], **_: Any) -> list[Any]:
        site = load_site(self._templar.template(variables["rackwright_site"]))
        plan = make_plan(site)

        def find(names: list[str]) -> dict[str, str]:
            return secrets.find(names, site.secrets_path, vault.reader(self._loader))

        def foreman_ca() -> str:
            foreman = site.cluster.foreman
            if foreman and foreman.ca_file:
                return str(locate(site, foreman.ca_file))
            if foreman and foreman.server:  # The collection takes a CA only as a file.
                certificate = find(["ca_certificate"])["ca_certificate"]
                return str(cached("authorities", certificate, lambda to: (to / "crt").write_text(certificate)) / "crt")
            return ""

        def look_up(term: str) -> Any:
            if term == "hosts_file":
                return hosts_file(plan)
            if term == "s3_keys":
                users = {user.access_key: user.secret for user in plan.s3.users} if plan.s3 else {}
                users |= {monitoring.S3_USER: monitoring.S3_SECRET} if monitoring.watches_minio(plan) else {}
                keys = find(list(users.values()))
                return {user: keys[secret] for user, secret in users.items()}
            if term == "images":
                return catalogue.references(plan)
            if term == "database_passwords":
                passwords = find(list(secrets.databases(plan).values()))
                return {name: passwords[secret] for name, secret in secrets.databases(plan).items()}
            if term == "kubernetes_secrets":
                return {name.removeprefix("kubernetes_"): value for name, value in find([*secrets.KUBERNETES]).items()}
            if term == "backup_public_key":
                return pki.ssh_public_key(find([secrets.BACKUP_KEY])[secrets.BACKUP_KEY])
            if term == "metadata_backups":
                return backups.of_metadata(open_store(plan.cluster.state_url))
            if term == "provisioning":
                passwords = secrets.for_provisioning(plan, site.secrets_path, vault.reader(self._loader))
                return passwords | {"ca_file": foreman_ca()}
            if term == "foreman_objects":
                return site_objects(site, find([secrets.CONSOLE])[secrets.CONSOLE])
            return find([term])[term]

        try:
            return [look_up(term) for term in terms]
        except RackwrightError as error:
            raise AnsibleLookupError(str(error)) from None
