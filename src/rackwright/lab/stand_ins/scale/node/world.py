"""What a stand-in command sees: the state that all nodes share, and the machine that it runs on."""

import argparse
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn, Protocol
from urllib.parse import quote

State = dict[str, Any]
Tool = Callable[["World", Sequence[str]], str]
TOOLS: dict[str, Tool] = {}


class RefusalError(Exception):
    """The command fails with this message."""


class Machine(Protocol):
    host: str

    def membership(self) -> str | None:
        """The cluster that this node believes it is in."""

    def tell(self, names: Iterable[str], *action: str) -> None:
        """Have each node join, leave, start, stop or mount. For another node, that takes root's SSH."""

    def daemon(self, host: str) -> dict[str, str] | None:
        """The settings that a node's daemon started with, if it runs."""

    def is_mounted(self, path: str) -> bool: ...

    def has_rdma(self, port: str) -> bool: ...

    def read(self, path: str) -> str: ...

    def write(self, path: str, text: str) -> None: ...

    def make_folder(self, path: str) -> None:
        """In the file system."""


def short(name: str) -> str:
    return name.partition(".")[0]


def new_cluster(name: str) -> State:
    return {
        **{"name": name, "nodes": {}, "numbered": 0, "classes": {}, "config": {"": {"cipherList": "AUTHONLY"}}},
        **{"authorised": {}, "remote_clusters": {}, "remote_file_systems": {}},
    }


def add_node(cluster: State, name: str, admin_name: str, roles: list[str]) -> None:
    cluster["numbered"] += 1
    node = {"number": cluster["numbered"], "name": name, "admin_name": admin_name, "roles": roles, "licence": "none"}
    cluster["nodes"][short(name)] = node


def settings_of(cluster: State, host: str) -> dict[str, str]:
    classes = [name for name, members in cluster["classes"].items() if host in members]
    return {key: value for where in ("", *classes) for key, value in cluster["config"].get(where, {}).items()}


@dataclass
class World:
    state: State
    machine: Machine

    @property
    def cluster(self) -> State:
        cluster: State | None = self.state["clusters"].get(self.machine.membership())
        if not cluster or self.machine.host not in cluster["nodes"]:
            raise RefusalError("This node does not belong to a GPFS cluster.")
        return cluster

    def hosts(self, names: str) -> list[str]:
        """Those that -N names."""
        hosts = [host for name in names.split(",") for host in self.cluster["classes"].get(name, [short(name)])]
        if unknown := [host for host in hosts if host not in self.cluster["nodes"]]:
            raise RefusalError(f"Incorrect node {unknown[0]} specified for command.")
        return hosts

    def tell(self, hosts: Iterable[str], *action: str) -> None:
        self.machine.tell([self.cluster["nodes"][host]["admin_name"] for host in hosts], *action)

    def is_up(self, host: str) -> bool:
        return "file_system" in self.cluster or self.machine.daemon(host) is not None

    def votes(self, without: Iterable[str] = ()) -> tuple[int, int]:
        """How many quorum nodes are up, and how many must be."""
        voters = {host for host, node in self.cluster["nodes"].items() if "quorum" in node["roles"]} - set(without)
        return sum(map(self.is_up, voters)), len(voters) // 2 + 1

    def require_quorum(self, without: Iterable[str] = ()) -> None:
        up, needed = self.votes(without)
        if up < needed:
            raise RefusalError("The cluster would have too few quorum nodes that are up.")

    def status(self, host: str) -> str:
        up, needed = self.votes()
        return "down" if not self.is_up(host) else "active" if up >= needed else "arbitrating"

    def owned(self, device: str) -> State:
        """The file system, on the cluster that owns it."""
        file_system: State = self.cluster.get("file_system", {})
        if file_system.get("name") != device:
            raise RefusalError(f"File system {device} is not known to the GPFS cluster, or belongs to another.")
        return file_system

    def reachable(self, device: str) -> State:
        """The file system, there or on a client that has been granted it."""
        if remote := self.cluster["remote_file_systems"].get(device):
            owner = self.state["clusters"].get(remote["cluster"], {})
            grant = owner.get("authorised", {}).get(self.cluster["name"], {})
            keys = (grant.get("digest"), self.cluster["remote_clusters"][remote["cluster"]]["digest"])
            if keys != (self.cluster["digest"], owner.get("digest")) or remote["name"] not in grant["file_systems"]:
                raise RefusalError(f"Failed to open {device}. Operation not permitted: {remote['cluster']} denies it.")
            return dict(owner["file_system"])
        return self.owned(device)


def tool(function: Tool) -> Tool:
    TOOLS[function.__name__] = function
    return function


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise RefusalError(f"Incorrect option or operand: {message}")


def parse(words: Sequence[str], grammar: str) -> Any:
    """In the grammar, `name` is an operand, `name?` an optional one, `-x` a switch, and `-x=` takes a value."""
    parser = _Parser(add_help=False, allow_abbrev=False)
    for word in grammar.split():
        if word.endswith("="):
            parser.add_argument(word[:-1])
        elif word.startswith("-"):
            parser.add_argument(word, action="store_true")
        else:
            parser.add_argument(word.rstrip("?"), nargs="?" if word.endswith("?") else None)
    return parser.parse_args(words)


def table(section: str, header: str, rows: Iterable[dict[str, Any]] = (), blank: str = "") -> str:
    lines = [f"{section}:HEADER:version:reserved:reserved:{header}:"]
    for row in rows:
        fields = (quote(str(row.get(key, blank)), safe=" ,;()") for key in header.split(":"))
        lines.append(f"{section}:0:1:::{':'.join(fields)}:")
    return "\n".join(lines) + "\n"
