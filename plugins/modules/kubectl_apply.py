#!/usr/bin/python
"""Kubernetes objects that the hosts need before Pulumi runs."""

import json
from typing import Any

from ..module_utils import kubeadm_files as given
from ..module_utils.kubectl import kubectl
from ..module_utils.node import Work, main

DOCUMENTATION = """
module: kubectl_apply
short_description: Apply objects of no namespace with kubectl, on a control plane
description:
  - It runs on the node, as root.
options:
  objects: {description: Their manifests., type: list, elements: dict, required: true}
"""
EXAMPLES = """
- name: Add a priority class
  rackwright.cluster.kubectl_apply:
    objects:
      - {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: low}, value: -10}
"""

ARGUMENTS = {"objects": {"type": "list", "elements": "dict", "required": True}}


def converge(params: dict[str, Any], work: Work) -> None:
    for manifest in params["objects"]:
        name = f"{manifest['kind']}/{manifest['metadata']['name']}"
        stored = kubectl("get", name, "--ignore-not-found", "--output=json") if given.ADMIN.exists() else ""
        found = json.loads(stored or "{}") | {"metadata": manifest["metadata"]}
        before, after = (
            json.dumps({key: one.get(key) for key in manifest}, sort_keys=True) for one in (found, manifest)
        )
        if before != after and work.change(name, before if stored else "", after):
            kubectl("apply", "--filename=-", stdin=json.dumps(manifest))


if __name__ == "__main__":
    main(ARGUMENTS, converge)
