"""Takes each node to the launcher of its scheduler. No benchmark has ranks under two."""

from collections.abc import Mapping, Sequence

from rackwright.adapters.launcher import Launcher, agent
from rackwright.adapters.remote import in_parallel
from rackwright.base.errors import RackwrightError
from rackwright.plan import Plan
from rackwright.plan.launchers import launcher_of


class Mixed:
    remote_shell = agent.SHELL

    def __init__(self, plan: Plan, launchers: Mapping[str, Launcher]) -> None:
        self._plan, self._launchers = plan, launchers
        self._used: dict[str, Launcher] = {}
        self.addresses: dict[str, str] = {}
        self.lacking: dict[str, list[str]] = {}

    def start(self, hosts: Sequence[str], wait_s: int = 0) -> dict[str, str]:
        """A scheduler that is down keeps only its own nodes out."""
        shares: dict[str, list[str]] = {}
        for host in hosts:
            shares.setdefault(launcher_of(self._plan, self._plan.hosts[host]), []).append(host)
        self._used |= {name: self._launchers[name] for name in shares}

        def start(name: str) -> dict[str, str]:
            try:
                return self._used[name].start(shares[name], wait_s)
            except RackwrightError as error:
                self._used[name].addresses = {}
                return dict.fromkeys(shares[name], str(error))

        failures = in_parallel(start, shares)
        self.addresses = {host: place for name in shares for host, place in self._used[name].addresses.items()}
        self.lacking = {host: absent for name in shares for host, absent in self._used[name].lacking.items()}
        return {host: cause for some in failures.values() for host, cause in some.items()}

    def run(self, commands: Mapping[str, str]) -> dict[str, str]:
        running = [launcher for launcher in self._used.values() if launcher.addresses]
        outputs = in_parallel(lambda launcher: launcher.run(commands), running)
        return {host: text for some in outputs.values() for host, text in some.items()}

    def stop(self) -> None:
        for launcher in self._used.values():
            launcher.stop()
