"""One of Kubernetes' programs, fetched by the controller so that nodes need no way out."""

from typing import Any

from ansible.errors import AnsibleLookupError
from ansible.plugins.lookup import LookupBase

from rackwright.base.errors import RackwrightError
from rackwright.site.kubernetes import VERSIONS
from rackwright.toolchain import downloads, kubernetes

DOCUMENTATION = """
name: kubernetes_program
short_description: The path of kubeadm, kubelet or kubectl, verified and in the user's cache
description:
  - The roles call it on the controller.
options:
  _terms:
    description: The programs' names.
    required: true
  version:
    description: The release, such as 1.34.3.
    type: str
    required: true
  checksums:
    description: The SHA-256 of each program of the Kubernetes project's build. Without it, downloads.json pins them.
    type: dict
  mirror:
    description: A mirror of the Kubernetes project's downloads.
    type: str
  conda_mirror:
    description: A mirror of conda-forge.
    type: str
"""
EXAMPLES = """
- name: Show where the controller has kubeadm
  ansible.builtin.debug:
    msg: "{{ lookup('rackwright.cluster.kubernetes_program', 'kubeadm', version='1.34.3') }}"
"""


def _path(name: str, version: str, checksums: dict[str, str], mirror: str, conda_mirror: str) -> str:
    if name in checksums:
        return str(kubernetes.fetch(version, name, checksums[name], mirror))
    if version not in VERSIONS:
        raise AnsibleLookupError(f"kubernetes_checksums has no SHA-256 for {name} {version}")
    return str(downloads.program(name if name == "kubectl" else f"kubernetes-node-{version}/{name}", conda_mirror))


class LookupModule(LookupBase):
    def run(self, terms: list[str], variables: dict[str, Any], version: str, **options: Any) -> list[str]:
        mirrors = options.get("mirror", ""), options.get("conda_mirror", "")
        try:
            return [_path(name, version, options.get("checksums", {}), *mirrors) for name in terms]
        except RackwrightError as error:
            raise AnsibleLookupError(str(error)) from None
