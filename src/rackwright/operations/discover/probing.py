"""Asks the hosts about themselves, their fabrics and their schedulers."""

import re
from collections import Counter
from collections.abc import Callable

from rackwright.adapters.remote import Remote, in_parallel
from rackwright.base.errors import RackwrightError
from rackwright.fabric.audit import listing
from rackwright.node.readers import ibnetdiscover
from rackwright.operations.discover.found import Facts, Found
from rackwright.operations.discover.logins import Logins
from rackwright.site.fields import NAME

_NEEDED = ("hostname", "links", "pci", "gpus", "ports")
_MOST_DUMPS, _TRIES = 24, 3


def _short(name: str) -> str:
    return name.partition(".")[0].lower()


def _ask(remote: Remote, host: str) -> Facts:
    answer = remote.probe(host, "discover", 240, action="node")
    if failed := [name for name in _NEEDED if name in answer.get("failed", ())]:
        return {"error": f"cannot read {failed[0]}: {answer['failed'][failed[0]]}"}
    if "Host key verification failed" in answer.get("error", ""):
        answer["error"] += " If this is the first login to it, add --accept-new-host-keys."
    return answer


def _distinct(answers: dict[str, Facts]) -> dict[str, Facts]:
    """Leave out the second name of a machine, and the name of one that has answered under another."""
    machines = {
        (answer["hostname"], answer.get("boot_id", host)): host
        for host, answer in reversed(answers.items())
        if "error" not in answer
    }
    own, first = {_short(name) for name, _ in machines}, set(machines.values())
    return {
        host: answer
        for host, answer in answers.items()
        if host in first or ("error" in answer and _short(host) not in own)
    }


def _named(answers: dict[str, Facts], logins: Logins) -> Found:
    """A node has its own name, unless it shares that with another machine, as fresh installations do."""
    found, owners = Found({}), Counter(_short(answer.get("hostname", "")) for answer in answers.values())
    for host, answer in answers.items():
        own = _short(answer.get("hostname", ""))
        name = own if owners[own] == 1 and re.fullmatch(NAME, own) and own != "localhost" else _short(host)
        if name.isdecimal() or name in found.logins:
            name = host
        found.logins[name] = logins[host]
        if "error" in answer:
            found.unreachable[name] = answer["error"]
        else:
            found.nodes[name] = answer | {"login": host}
    return found


def _dump_fabrics(remote: Remote, found: Found) -> None:
    """Dump from one port after another, until each port that is up is in a dump. Nodes with most ports go first."""
    by_ports = sorted(found.nodes.items(), key=lambda entry: -len(entry[1]["ports"]))
    seen: set[int] = set()
    failures: list[str] = []
    for name, facts in by_ports:
        for port in (port for port in facts["ports"] if port["up"] and port["link_layer"] == "InfiniBand"):
            if int(port["guid"], 16) in seen or len(found.fabrics) >= _MOST_DUMPS or len(failures) >= _TRIES:
                continue
            answer = remote.probe(facts["login"], "fabric", 900, port=port)
            dump = ibnetdiscover.parse(answer.get("dump", ""))
            if problem := answer.get("error") or dump.flaw:
                failures.append(f"{name}: {problem}")
            elif seen.isdisjoint(guid for guid, device in dump.devices.items() if device.kind == "switch"):
                found.fabrics.append(dump)
            seen.update(dump.devices)
    if len(failures) >= _TRIES or (failures and not found.fabrics):
        found.notes.append(f"Some InfiniBand cables are not described. From {listing(failures)}")


def scheduler_nodes(remote: Remote, scheduler: str, hosts: list[str]) -> tuple[str, list[str]]:
    """Return the first of some hosts on which a scheduler answers, and its nodes."""
    for host in hosts[:_TRIES]:
        if "nodes" in (answer := remote.probe(host, "discover", 90, action=scheduler)):
            return host, answer["nodes"]
    raise RackwrightError(f"{scheduler} does not answer on {host}: {answer['error']}")


def _ask_schedulers(remote: Remote, found: Found) -> None:
    names = {facts["login"]: name for name, facts in found.nodes.items()}
    nodes = sorted(found.nodes.values(), key=lambda f: (not f.get("runs_slurmctld"), bool(f["gpus"]["on_bus"])))
    able = {
        "slurm": [facts["login"] for facts in nodes if facts.get("has_slurm")],
        "kubernetes": [f["login"] for f in nodes if f.get("is_control_plane") and not f["gpus"]["on_bus"]],
    }
    for scheduler, hosts in able.items():
        try:
            if hosts:
                host, known = scheduler_nodes(remote, scheduler, hosts)
                found.schedulers[scheduler] = list(map(_short, known))
                found.slurm_host = names[host] if scheduler == "slurm" else found.slurm_host
        except RackwrightError as error:
            found.notes.append(f"{error}. Validation will go round it by SSH, and cannot keep its jobs away.")
    if not able["kubernetes"] and any(facts.get("has_kubelet") for facts in nodes):
        found.notes.append(
            "Some nodes have a kubelet, and no host is a kubeadm control plane without GPUs. "
            "Validation will go round Kubernetes by SSH, and cannot keep its pods away."
        )


def probe(remote: Remote, logins: Logins, say: Callable[[str], None]) -> Found:
    say(f"asking {len(logins)} hosts")
    found = _named(_distinct(in_parallel(lambda host: _ask(remote, host), logins)), logins)
    _dump_fabrics(remote, found)
    _ask_schedulers(remote, found)
    return found
