"""The server in each node's container that runs the benchmarks' commands. It is also MPI's remote shell."""

from collections.abc import Mapping

from rackwright.adapters.remote import PROBES
from rackwright.plan import Plan

SHELL = "/tmp/rsh"
_INSTALL = f"""\
import os, sys
with open({SHELL!r}, "w") as file:
    file.write("#!" + sys.executable + " -IS\\n" + sys.argv[1])
os.chmod({SHELL!r}, 0o700)
os.environ["PATH"] += sys.argv[2]
os.execv({SHELL!r}, [{SHELL!r}])
"""


def command(plan: Plan) -> list[str]:
    osu = "".join(f":{plan.cluster.validation.osu_folder}{part}" for part in ("", "/mpi/pt2pt", "/mpi/collective"))
    return ["python", "-ISc", _INSTALL, (PROBES / "agent.py").read_text(), osu]


def limit_s(plan: Plan) -> int:
    """Return how long one run of a benchmark may take."""
    return 240 + 6 * plan.cluster.validation.seconds


def by_address(addresses: Mapping[str, str], commands: Mapping[str, str]) -> dict[str, str]:
    """A server that hears nothing ends, so each gets a command."""
    return {place: commands.get(host, ":") for host, place in addresses.items()}


def by_host(addresses: Mapping[str, str], commands: Mapping[str, str], outputs: Mapping[str, str]) -> dict[str, str]:
    hosts = {place: host for host, place in addresses.items()}
    return {hosts[place]: output for place, output in outputs.items() if hosts[place] in commands}
