"""Enforces the teams' network policies with nftables: ``python -m rackwright.node.pods.isolation SETTINGS.json``.

A pod that the API has not yet shown with its address takes no connection, and reaches no team's pod.
"""

import json
import subprocess
import sys
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from ipaddress import ip_address
from pathlib import Path
from typing import Any, Generic, TypeVar

from rackwright.node.pods import api
from rackwright.node.pods.api import Object

T = TypeVar("T")
TABLE = "ip rackwright_isolation"
TEAM, NETWORK = "rackwright/team", "rackwright/network"
"""Labels of a namespace. The second isolates one that is no team's."""
MODEL_LABEL = ("app.kubernetes.io/name", "inference")
MODEL_PORTS, METRICS_PORT = (8000, 8001), 8002
_REWRITE_S = 30


@dataclass(frozen=True)
class Pod:
    namespace: str
    address: str
    is_model: bool


def pod_of(item: Object) -> Pod | None:
    """Return the pod, if it holds an address of the pod network."""
    metadata, status = item["metadata"], item.get("status", {})
    if item["spec"].get("hostNetwork") or status.get("phase") in ("Succeeded", "Failed") or not status.get("podIP"):
        return None
    address = ip_address(status["podIP"])
    is_model = MODEL_LABEL in metadata.get("labels", {}).items()
    return Pod(metadata["namespace"], str(address), is_model) if address.version == 4 else None


def labels_of(item: Object) -> tuple[str, str]:
    labels = item["metadata"].get("labels", {})
    return labels.get(TEAM, ""), labels.get(NETWORK, "")


def _set(name: str, addresses: Iterable[str]) -> str:
    listed = ", ".join(sorted(addresses))
    return f"set {name} {{ type ipv4_addr; {f'elements = {{ {listed} }};' if listed else ''} }}"


def rules(pods: Iterable[Pod], namespaces: dict[str, tuple[str, str]], settings: dict[str, Any]) -> str:
    """Return the whole table. An address that pods of two kinds claim, as after a reboot, counts as not known."""
    claims = {(pod.address, namespaces[pod.namespace], pod.is_model) for pod in pods if pod.namespace in namespaces}
    counts = Counter(address for address, _, _ in claims)
    groups: dict[tuple[str, str], list[str]] = defaultdict(list)
    models = []
    for address, (team, network), is_model in (claim for claim in claims if counts[claim[0]] == 1):
        groups[team, network].append(address)
        models += [address] if team and is_model else []
    shared = groups.pop(("", ""), [])
    numbered = {f"group_{number}": addresses for number, (_, addresses) in enumerate(sorted(groups.items()))}
    sets = {"shared": shared, "models": models, "proxies": settings["proxies"], **numbered}
    sets["isolated"] = [address for addresses in groups.values() for address in addresses]
    sets["teams"] = [address for (team, _), addresses in groups.items() if team for address in addresses]
    within = "\n".join(f"ip daddr @{name} ip saddr @{name} accept" for name in numbered)
    definitions = "\n".join(_set(name, addresses) for name, addresses in sets.items())
    return f"""table {TABLE}
        delete table {TABLE}
        table {TABLE} {{
          {definitions}
          chain refuse {{
            meta l4proto tcp reject with tcp reset
            drop
          }}
          chain forward {{
            type filter hook forward priority filter - 5;
            ip daddr != {settings["cidr"]} accept
            ct state established,related accept
            ip daddr @shared accept
            ip daddr != @isolated drop
            ip saddr @proxies tcp dport {{ {", ".join(map(str, MODEL_PORTS))} }} accept
            ip saddr @proxies ip daddr != @teams accept comment "Validation drives its pods from a control plane."
            ip daddr @models meta l4proto != tcp drop
            ip daddr @models tcp dport != {METRICS_PORT} goto refuse
            {within}
            ip saddr @isolated goto refuse
            ip saddr @shared goto refuse
            ip saddr != {settings["cidr"]} goto refuse
            drop comment "The client sends its first packet again, and may be known by then."
          }}
          chain output {{
            type filter hook output priority filter - 5;
            ct state established,related accept
            ip daddr @isolated meta skuid >= 1000 goto refuse comment "People who are logged in here."
            ip daddr @teams ip daddr != {settings["subnet"]} meta skuid 0 goto refuse comment "All but the kubelet."
          }}
        }}
    """


class Mirror(Generic[T]):
    """A copy of one kind of object, which a thread keeps current. Of each it holds what ``reduce`` returns."""

    def __init__(self, kind: str, reduce: Callable[[Object], T], changed: threading.Event) -> None:
        self._path, self._reduce, self._changed = f"/api/v1/{kind}", reduce, changed
        self.items: dict[str, T] | None = None
        self.thread = threading.Thread(target=self._follow, daemon=True)

    @staticmethod
    def _key(item: Object) -> str:
        return "/".join(filter(None, (item["metadata"].get("namespace"), item["metadata"]["name"])))

    def list_and_watch(self) -> None:
        """Return when the API can no longer continue the watch."""
        listed = api.get(self._path)
        version = listed["metadata"]["resourceVersion"]
        self.items = items = {self._key(item): self._reduce(item) for item in listed["items"]}
        self._changed.set()
        while True:
            query = f"watch=true&allowWatchBookmarks=true&timeoutSeconds=600&resourceVersion={version}"
            for event in api.lines(f"{self._path}?{query}", 660):
                if event["type"] == "ERROR":
                    return
                item = event["object"]
                version = item["metadata"]["resourceVersion"]
                if event["type"] == "DELETED":
                    items.pop(self._key(item), None)
                elif event["type"] != "BOOKMARK":
                    items[self._key(item)] = self._reduce(item)
                self._changed.set()

    def _follow(self) -> None:
        while True:
            try:
                self.list_and_watch()
            except OSError as error:
                print(f"the rules stay as they are: {error}", flush=True)
            time.sleep(2)


def _has_table() -> bool:
    return not subprocess.run(["nft", "list", "table", *TABLE.split()], capture_output=True, check=False).returncode


def main(settings: dict[str, Any]) -> None:
    changed, written, written_at = threading.Event(), "", time.monotonic()
    pods, namespaces = Mirror("pods", pod_of, changed), Mirror("namespaces", labels_of, changed)
    for mirror in (pods, namespaces):
        mirror.thread.start()
    while pods.thread.is_alive() and namespaces.thread.is_alive():
        was_woken = changed.wait(10)
        changed.clear()
        if pods.items is not None and namespaces.items is not None:
            wanted = rules(filter(None, pods.items.copy().values()), namespaces.items.copy(), settings)
        elif was_woken or _has_table():
            continue
        else:
            wanted = rules((), {}, settings)
        if wanted != written or time.monotonic() - written_at > _REWRITE_S:  # Someone may have flushed the table.
            subprocess.run(["nft", "--file", "-"], input=wanted, text=True, check=True)
            written, written_at = wanted, time.monotonic()
        time.sleep(0.1)
    sys.exit("a watch has ended")


if __name__ == "__main__":
    main(json.loads(Path(sys.argv[1]).read_text()))
