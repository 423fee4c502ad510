"""Runs ranks on Slurm's nodes, under a reservation that keeps jobs away meanwhile.

The ranks are in no job, so that a node that is drained for a repair or an upgrade is tested too.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from rackwright.adapters.control_planes import ControlPlanes
from rackwright.adapters.launcher import HostSettings, agent
from rackwright.adapters.launcher.ssh import Ssh
from rackwright.adapters.remote import Remote
from rackwright.base.errors import RackwrightError
from rackwright.plan import Plan

_EPILOG_S = 30
"""Validation's own job may be in its epilog yet."""


class Slurm(Ssh):
    def __init__(
        self, plan: Plan, remote: Remote, host_settings: HostSettings, controllers: Callable[[], ControlPlanes]
    ) -> None:
        super().__init__(plan, remote, host_settings)
        self._controllers = controllers

    def _ask_slurm(self, action: str, limit_s: int, /, **arguments: Any) -> dict[str, Any]:
        if "error" in (answer := self._controllers().ask("reservation", action, limit_s, **arguments)):
            raise RackwrightError(answer["error"])
        return answer

    def start(self, hosts: Sequence[str], wait_s: int = 0) -> dict[str, str]:
        """The reservation is renewed while images are fetched, and runs out by itself if the validation is killed."""
        wanted = {"hosts": list(hosts), "seconds": agent.idle_s(self._plan), "wait_s": wait_s + _EPILOG_S}
        taken: dict[str, str] = self._ask_slurm("reserve", wait_s + 300, **wanted)["taken"]
        with agent.every(agent.limit_s(self._plan), self._renew):
            return taken | super().start([host for host in hosts if host not in taken])

    def _renew(self) -> None:
        self._ask_slurm("renew", 150, seconds=agent.idle_s(self._plan))

    def run(self, commands: Mapping[str, str]) -> dict[str, str]:
        self._renew()
        return super().run(commands)

    def stop(self) -> None:
        super().stop()
        with suppress(RackwrightError):
            self._ask_slurm("release", 150)
