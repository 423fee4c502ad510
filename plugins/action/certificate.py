"""Gives a node a server certificate. The node makes and keeps its key, and the controller signs."""

import hashlib
from typing import Any

from ansible.errors import AnsibleActionFail
from ansible.plugins.action import ActionBase

from rackwright.state import pki

ARGUMENTS = {
    "path": {"type": "str", "required": True},
    "key_path": {"type": "str", "required": True},
    "owner": {"type": "str", "default": "root"},
    "names": {"type": "list", "elements": "str", "required": True},
    "client": {"type": "bool", "default": False},
    "ca_certificate": {"type": "str", "required": True},
    "ca_key": {"type": "str", "required": True, "no_log": True},
}


def _short(certificate: str) -> str:
    return hashlib.sha256(certificate.encode()).hexdigest()[:16]


class ActionModule(ActionBase):
    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        _, given = self.validate_argument_spec(ARGUMENTS)

        def on_node(**extra: str) -> dict[str, Any]:
            arguments = {key: given[key] for key in ("path", "key_path", "owner")}
            result: dict[str, Any] = self._execute_module(
                "rackwright.cluster.server_key", arguments | extra, task_vars=task_vars
            )
            return result

        state = on_node()
        if state.get("failed"):
            return state
        reason = pki.renewal_reason(state["certificate"], given["ca_certificate"], state["public_key"], given["names"])
        if reason is None:
            return {"changed": state["changed"], "diff": state["diff"], "fingerprint": _short(state["certificate"])}
        signed = ""
        if not self._task.check_mode:
            try:
                ca = given["ca_certificate"], given["ca_key"]
                signed = pki.issue(*ca, state["public_key"], given["names"], client=given["client"])
            except (ValueError, TypeError) as error:
                raise AnsibleActionFail(f"cannot sign with the site's CA: {error}") from None
            if (written := on_node(certificate=signed)).get("failed"):
                return written
        after = f"a new certificate for {', '.join(given['names'])}\n"
        diff = {"before_header": given["path"], "after_header": given["path"], "before": f"{reason}\n", "after": after}
        return {"changed": True, "diff": [*state["diff"], diff], "fingerprint": _short(signed)}
