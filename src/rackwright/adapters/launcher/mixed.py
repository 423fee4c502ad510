"""Takes each node to the launcher of its scheduler. No benchmark has ranks under both."""

from collections.abc import Mapping, Sequence

from rackwright.adapters.launcher import Launcher, agent
from rackwright.base.errors import RackwrightError
from rackwright.plan import Plan


class Mixed:
    remote_shell = agent.SHELL

    def __init__(self, plan: Plan, launchers: Mapping[str, Launcher]) -> None:
        self._plan, self._launchers = plan, launchers
        self._used: list[Launcher] = []
        self.addresses: dict[str, str] = {}

    def start(self, hosts: Sequence[str]) -> dict[str, str]:
        """A scheduler that is down keeps only its own nodes out."""
        failures: dict[str, str] = {}
        for name, launcher in self._launchers.items():
            if own := [host for host in hosts if self._plan.hosts[host].scheduler == name]:
                self._used.append(launcher)
                try:
                    failures |= launcher.start(own)
                except RackwrightError as error:
                    failures |= dict.fromkeys(own, str(error))
                self.addresses |= launcher.addresses
        return failures

    def run(self, commands: Mapping[str, str]) -> dict[str, str]:
        return {host: text for each in self._used if each.addresses for host, text in each.run(commands).items()}

    def stop(self) -> None:
        for launcher in self._used:
            launcher.stop()
