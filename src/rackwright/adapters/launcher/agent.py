"""The server in each node's container that runs the benchmarks' commands. It is also MPI's remote shell."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from threading import Event, Thread

from rackwright.adapters.remote import PROBES
from rackwright.base.errors import RackwrightError
from rackwright.plan import Plan, burn_in

SHELL = "/tmp/rsh"
# In an external Kubernetes' pod it starts as root, only to lift the limit on locked memory.
_INSTALL = f"""\
import contextlib, os, resource, sys
if not os.getuid():
    with contextlib.suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_MEMLOCK, (-1, -1))
    os.setgroups([])
    os.setgid(65534)
    os.setuid(65534)
with open({SHELL!r}, "w") as file:
    file.write("#!" + sys.executable + " -IS\\n" + sys.argv[1])
os.chmod({SHELL!r}, 0o700)
os.environ["PATH"] += sys.argv[2]
os.execv({SHELL!r}, [{SHELL!r}])
"""


def osu_folders(plan: Plan) -> list[str]:
    return [plan.cluster.validation.osu_folder + part for part in ("", "/mpi/pt2pt", "/mpi/collective")]


def command(plan: Plan) -> list[str]:
    osu = "".join(f":{folder}" for folder in osu_folders(plan))
    return ["python", "-ISc", _INSTALL, (PROBES / "agent.py").read_text(), osu]


def limit_s(plan: Plan) -> int:
    """Return how long one run of a benchmark may take."""
    return 240 + max(6 * plan.cluster.validation.seconds, burn_in.round_s(plan))


def idle_s(plan: Plan) -> int:
    """Return how long a server waits for its next command, before it gives its node back."""
    return 3 * limit_s(plan)


@contextmanager
def every(seconds: float, renew: Callable[[], object]) -> Iterator[None]:
    """Keep a hold on the nodes from running out. If it fails, the next benchmark meets the same cause."""
    done = Event()

    def repeat() -> None:
        while not done.wait(seconds):
            with suppress(RackwrightError):
                renew()

    Thread(target=repeat, daemon=True).start()
    try:
        yield
    finally:
        done.set()


def by_address(addresses: Mapping[str, str], commands: Mapping[str, str]) -> dict[str, str]:
    """A server that hears nothing ends, so each gets a command."""
    return {place: commands.get(host, ":") for host, place in addresses.items()}


def by_host(addresses: Mapping[str, str], commands: Mapping[str, str], outputs: Mapping[str, str]) -> dict[str, str]:
    hosts = {place: host for host, place in addresses.items()}
    return {hosts[place]: output for place, output in outputs.items() if hosts[place] in commands}
