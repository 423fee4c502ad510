"""Runs probes on a control plane or on a controller of Slurm, so that SSH is all that it takes to reach a scheduler."""

from dataclasses import dataclass
from typing import Any

from rackwright.adapters.remote import Remote
from rackwright.base.errors import RackwrightError


@dataclass(frozen=True)
class ControlPlanes:
    remote: Remote
    hosts: list[str]
    """Those that may be asked, in the order to try them."""

    def ask(self, probe: str, action: str, limit_s: float, /, **arguments: Any) -> dict[str, Any]:
        """Return the first control plane's answer, even if that is an error."""
        if not self.hosts:
            raise RackwrightError("no control plane's API is ready")
        return self.remote.probe(self.hosts[0], probe, round(limit_s), action=action, **arguments)

    def ask_any(self, probe: str, action: str, **arguments: Any) -> dict[str, Any]:
        """Try one control plane after another, and return the first answer that is no error."""
        answer = {"error": "no control plane is in service"}
        for host in self.hosts:
            if "error" not in (answer := self.remote.probe(host, probe, 90, action=action, **arguments)):
                return answer
        raise RackwrightError(answer["error"])
