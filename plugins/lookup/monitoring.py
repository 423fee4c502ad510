"""What the monitoring roles take from the package and from the site."""

from typing import Any

from ansible.errors import AnsibleLookupError
from ansible.plugins.lookup import LookupBase

from rackwright.base.errors import RackwrightError
from rackwright.operations.monitoring import alerts, scrapes
from rackwright.plan import make_plan, monitoring
from rackwright.site import load_site
from rackwright.state import secrets, vault

DOCUMENTATION = """
name: monitoring
short_description: Monitoring's rules and targets
description:
  - The roles call it on the controller.
options:
  _terms:
    description: >-
      C(rules) MANUAL_URL [REPAIRS] or C(jobs) TARGETS FOLDER LABELS.
      C(targets), C(labels) and C(minio) read the site that the variable C(rackwright_site) names.
    required: true
"""
EXAMPLES = """
- name: Show what Prometheus scrapes
  ansible.builtin.debug:
    msg: "{{ lookup('rackwright.cluster.monitoring', 'targets') }}"
"""


class LookupModule(LookupBase):
    def _of_site(self, term: str, folder: str) -> Any:
        site = load_site(folder)
        plan = make_plan(site)
        if term in ("targets", "labels"):
            return monitoring.targets(plan) if term == "targets" else monitoring.labels(plan)
        if not monitoring.watches_minio(plan):
            return {}
        found = secrets.find([monitoring.S3_SECRET, "ca_certificate"], site.secrets_path, vault.reader(self._loader))
        token = scrapes.minio_token(monitoring.S3_USER, found[monitoring.S3_SECRET])
        return {"token": token, "ca_certificate": found["ca_certificate"]}

    def run(self, terms: list[Any], variables: dict[str, Any], **_: Any) -> list[Any]:
        term, *given = terms
        if term in ("rules", "jobs"):
            return [alerts.rules(*given) if term == "rules" else scrapes.jobs(*given)]
        try:
            return [self._of_site(term, self._templar.template(variables["rackwright_site"]))]
        except RackwrightError as error:
            raise AnsibleLookupError(str(error)) from None
