"""Switches lab nodes on and off."""

import shutil
import signal
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from rackwright.base.errors import RackwrightError
from rackwright.base.waiting import polls
from rackwright.lab import access, cgroups, fabric, home, network
from rackwright.site.roster import Node
from rackwright.state import hostkeys

_MACHINE_BOOT_S = 900


def is_on(name: str) -> bool:
    return home.running(home.node_folder(name)) is not None


def wait_for(condition: Callable[[], object], what: str, seconds: float = 90) -> None:
    if not any(condition() for _ in polls(seconds, every=0.25)):
        raise RackwrightError(f"waited {seconds:g} s in vain for {what}")


def wait_for_each(hosts: Iterable[Node], condition: Callable[[Node], object], what: str, seconds: float = 90) -> None:
    """``what`` takes the node's name."""
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda host: wait_for(partial(condition, host), what.format(host.name), seconds), hosts))


def boot(host: Node, device: str) -> None:
    """Switch a node on, and do not wait."""
    power_off(host)  # Clears what a node that shut itself down has left.
    supervisor = "rackwright.lab.machines.supervisor" if home.has_machines() else "rackwright.lab.supervisor"
    home.start(home.node_folder(host.name), supervisor, host.name, device)


def power_on(hosts: Iterable[Node]) -> None:
    """Boot those that are off, and wait until each has finished booting."""
    hosts = list(hosts)
    for host in hosts:
        if not is_on(host.name):
            folder, address = home.node_folder(host.name), str(host.addresses["management"])
            if (folder / "host_key").exists() or not (folder / "installed").exists():  # Or cloud-init made its key.
                key = access.ensure_key(folder / "host_key")
                hostkeys.record(home.plan().cluster.state_url, {address: key}, replace=[address])
            boot(host, "by-hand")
    _await_boot(hosts, _has_booted)
    wait_for(fabric.is_current, "the fabric's links to come up")


def reboot(hosts: list[Node]) -> None:
    """Have each node shut down and start again, and wait until it has."""

    def boot_id(host: Node) -> str:
        return access.on_node(host, "cat /proc/sys/kernel/random/boot_id").stdout

    before = {host.name: boot_id(host) for host in hosts}
    for host in hosts:
        access.on_node(host, "systemctl reboot")
    _await_boot(hosts, lambda host: boot_id(host) not in ("", before[host.name]) and _has_booted(host))
    access.forget_connections()


def _await_boot(hosts: list[Node], condition: Callable[[Node], object]) -> None:
    seconds = _MACHINE_BOOT_S if home.has_machines() else 90
    wait_for_each(hosts, condition, f"{{0}} to boot; see {home.node_folder('{0}')}/log", seconds)


def _has_booted(host: Node) -> bool:
    if not is_on(host.name):
        log = (home.node_folder(host.name) / "log").read_text(errors="replace")
        raise RackwrightError(f"{host.name} did not boot:\n{log[-3000:]}")
    return access.on_node(host, "timeout 60 systemctl is-system-running --wait").stdout.strip() in (
        "running",
        "degraded",
    )


def power_off(host: Node) -> None:
    """Cut the power, with no shutdown."""
    folder = home.node_folder(host.name)
    if supervisor := home.running(folder):
        supervisor.signal(signal.SIGKILL)
    cgroups.destroy(host.name)
    if not home.has_machines():
        network.unplug(host)
        release_drives(folder)
    access.forget_connections()


def release_drives(folder: Path) -> None:
    def attached() -> list[str]:
        listing = ("losetup", "--list", "--noheadings", "--output=NAME,AUTOCLEAR", "--associated")
        return [line for drive in folder.glob("*.drive") for line in home.run(*listing, drive).splitlines()]

    for device, marked in map(str.split, attached()):
        if marked == "0":  # Its supervisor was killed between attaching and marking it.
            home.run("losetup", "--detach", device)
    wait_for(lambda: not attached(), f"the kernel to free the drives in {folder}")


def erase(host: Node) -> None:
    """Make a node that is off as good as new, with a new host key."""
    if home.node_folder(host.name).exists():
        shutil.rmtree(home.node_folder(host.name))
