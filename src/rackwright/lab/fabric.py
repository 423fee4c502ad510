"""The lab's InfiniBand fabric: ibsim, wired from the plan, and kept in step with power and faults by the hub."""

import json
import re
import secrets
import subprocess
import time
from collections.abc import Callable
from dataclasses import replace
from ipaddress import IPv4Network
from pathlib import Path

from rackwright.base.files import write_atomically
from rackwright.lab import home
from rackwright.lab.ibsim import Simulator
from rackwright.lab.link_rates import hold_rates
from rackwright.lab.netfile import Net, node_id, port_id
from rackwright.site.cables import End

NETWORK = IPv4Network("10.77.9.0/24")
"""It carries management packets between the nodes and ibsim. It is not shaped, so load elsewhere cannot drop them."""
SERVER = NETWORK[1]
_SEED = home.HOME / "fabric-seed"
_APPLIED = home.HOME / "fabric-applied"
Wire = Callable[[Net, str], None]
"""What a fault does to the fabric, given its victim."""


def prepare() -> None:
    """Each lab gets GUIDs of its own, so that nothing can derive them."""
    if not _SEED.exists():
        write_atomically(_SEED, str(secrets.randbits(64)).encode())


def as_built() -> Net:
    return replace(Net.of(home.plan().wiring, int(_SEED.read_text())), chassis=home.chassis())


def _situation() -> str:
    off = [name for name in home.plan().hosts if not home.running(home.node_folder(name))]
    return json.dumps({"off": off, "faults": home.planted(), "chassis": home.chassis()})


def is_current() -> bool:
    """Whether the simulator is wired as power and faults now have it. Virtual machines have no simulated fabric."""
    return home.has_machines() or (_APPLIED.exists() and _APPLIED.read_text() == _situation())


class Supervisor:
    def __init__(self, wires: dict[str, Wire]) -> None:
        _APPLIED.unlink(missing_ok=True)
        self.wires, self.net, self.situation = wires, as_built(), ""
        self.simulator = Simulator(self.net.text(), "lab", str(SERVER))
        self.managers: dict[str, subprocess.Popen[bytes]] = {}
        self.doubtful: set[tuple[str, ...]] = set()

    def run(self) -> None:
        for tick in range(2**62):
            if (situation := _situation()) != self.situation:
                self._rewire(json.loads(situation))
                self.situation = situation
                write_atomically(_APPLIED, situation.encode())
            hold_rates(self.simulator, self.net)
            for end in self.net.noisy:
                self._set_errors(end, tick % 60_000)
            self._free_slots()
            time.sleep(0.25)

    def _set_errors(self, end: End, count: int) -> None:
        self.simulator.console(f"PerformanceSet {port_id(end)} PortCounters.SymbolErrorCounter={count}")

    def _rewire(self, situation: dict[str, list[str]]) -> None:
        old, new = self.net, as_built()
        for fault, victim in home.planted():
            if fault in self.wires:
                self.wires[fault](new, victim)
        for host in situation["off"]:
            new.pull_all(host)
        peers = [{end: link[0] for end, link in net.links.items() if str(end) < str(link[0])} for net in (old, new)]
        for end, _ in peers[0].items() - peers[1].items():
            self.simulator.console(f"Unlink {port_id(end)}")
        for end in (end for end in new.adapters if new.guid(end) != old.guid(end)):
            self.simulator.console(f'Guid "{node_id(end)}" {new.guid(end):#x}')
            self.simulator.console(f"Guid {port_id(end)} {new.guid(end) + 1:#x}")
        for end, peer in peers[1].items() - peers[0].items():
            self.simulator.console(f"Link {port_id(end)} {port_id(peer)}")
        hold_rates(self.simulator, new)
        for end in old.noisy - new.noisy:
            self._set_errors(end, 0)
        for adapter in old.managers - new.managers:
            self.managers[adapter].kill()  # An orderly end takes ten seconds.
            self.managers.pop(adapter).wait()
        for adapter in new.managers - old.managers:
            command = self.simulator.command(adapter, "opensm", "--priority=0", f"--log_file={adapter}.log")
            self.managers[adapter] = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
        self.net = new

    def _free_slots(self) -> None:
        """ibsim has ten, and a client that is killed keeps its own. It knows a client by its UDP port."""
        hosts = {node_id(end): end.device for end in self.net.adapters}
        dead = set()
        for client in re.findall(r'Client (\d): pid (\d+) connected at "(.+?)"', self.simulator.console("Attached")):
            holder = home.running(home.node_folder(hosts[client[2]]) if client[2] in hosts else home.HUB)
            try:
                sockets = Path(f"/proc/{holder.pid}/net/udp").read_text() if holder else ""
            except OSError:
                sockets = ""
            if f":{int(client[1]):04X} " not in sockets and client[2] not in self.managers:  # Those run in the hub.
                dead.add(client)
        # One that ended in order just now may have handed its slot on already.
        for slot, *_ in dead & self.doubtful:
            self.simulator.console(f"X {slot}")
        self.doubtful = dead
