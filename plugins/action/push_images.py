"""Builds our images on the controller, and pushes those that a registry lacks."""

import os
from typing import Any

from ansible.errors import AnsibleActionFail
from ansible.plugins.action import ActionBase

from rackwright.adapters.images import catalogue
from rackwright.adapters.images.registry import Registry
from rackwright.base.errors import RackwrightError

ARGUMENTS = {
    "registry": {"type": "str", "required": True},
    "password": {"type": "str", "required": True, "no_log": True},
    "ca_certificate": {"type": "str", "required": True},
    "conda_mirror": {"type": "str", "default": ""},
}


class ActionModule(ActionBase):
    _requires_connection = False

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        _, given = self.validate_argument_spec(ARGUMENTS)
        if given["conda_mirror"]:  # This process ends with the task.
            os.environ["RACKWRIGHT_CONDA_MIRROR"] = given["conda_mirror"]
        registry = Registry(given["registry"], given["password"], given["ca_certificate"])
        images = {catalogue.own_path(name): image for name, image in catalogue.own().items()}
        missing = [path for path in images if not registry.has(path)]
        try:
            for path in () if self._task.check_mode else missing:
                registry.push(images[path], path)
        except RackwrightError as error:
            raise AnsibleActionFail(str(error)) from None
        diff = {"before_header": registry.address, "before": "", "after": "".join(f"{path}\n" for path in missing)}
        return {"changed": bool(missing), "diff": diff}
