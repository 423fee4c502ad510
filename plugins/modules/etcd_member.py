#!/usr/bin/python
"""Makes a node with no data a member of Patroni's etcd."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from ..module_utils import files
from ..module_utils.database import MEMBER
from ..module_utils.node import RefusalError, Work, main, retry, run

DOCUMENTATION = """
module: etcd_member
short_description: Start Patroni's etcd cluster, or join it
description:
  - A node that was installed anew takes the place of the member that it was before.
options:
  name: {description: This member's name., type: str, required: true}
  members: {description: Each member's DNS name by its name., type: dict, required: true}
  port: {description: The port for clients., type: int, required: true}
  peer_port: {description: The port for peers., type: int, required: true}
  is_first: {description: Whether to start a new cluster., type: bool, default: false}
"""
EXAMPLES = """
- name: Join the cluster
  rackwright.cluster.etcd_member:
    name: mgmt02
    members: {mgmt01: mgmt01.example.com, mgmt02: mgmt02.example.com}
    port: 2479
    peer_port: 2480
  throttle: 1
"""

ARGUMENTS = {
    "name": {"type": "str", "required": True},
    "members": {"type": "dict", "required": True},
    "port": {"type": "int", "required": True},
    "peer_port": {"type": "int", "required": True},
    "is_first": {"type": "bool", "default": False},
}
FIRST_START = Path("/run/rackwright-etcd.env")
UNIT = "rackwright-etcd.service"


def _answering(servers: list[str]) -> str:
    for server in servers:
        with suppress(OSError):
            MEMBER.call(f"{server}/cluster/member/list", {}, timeout=5)
            return server
    raise RefusalError("no other member answers")


def _enter(server: str, peer_url: str) -> list[str]:
    """Add this node, and return the peer URL of every member. One that has no name yet has never started."""
    members = MEMBER.call(f"{server}/cluster/member/list", {})["members"]
    own = next((member for member in members if peer_url in member["peerURLs"]), None)
    if own and own.get("name"):
        MEMBER.call(f"{server}/cluster/member/remove", {"ID": own["ID"]})
    if not own or own.get("name"):
        members = MEMBER.call(f"{server}/cluster/member/add", {"peerURLs": [peer_url]})["members"]
    return [member["peerURLs"][0] for member in members]


def converge(params: dict[str, Any], work: Work) -> None:
    name, is_first = params["name"], params["is_first"]
    if not work.change("Patroni's etcd", "", "founded" if is_first else "joined"):
        return
    peer_urls = {member: f"https://{host}:{params['peer_port']}" for member, host in params["members"].items()}
    servers = {member: f"https://{host}:{params['port']}/v3" for member, host in params["members"].items()}
    own, listed = servers.pop(name), [peer_urls[name]]
    if not is_first:
        complaint = "The first run must be for all management nodes at once. This one cannot join Patroni's etcd"
        server = retry(lambda: _answering(list(servers.values())), 10, complaint)
        # etcd changes its members only when the others have been in touch for five seconds.
        listed = retry(lambda: _enter(server, peer_urls[name]), 60, "Patroni's etcd takes no new member")
    cluster = ",".join(f"{member}={url}" for member, url in peer_urls.items() if url in listed)
    settings = f"ETCD_INITIAL_CLUSTER={cluster}\nETCD_INITIAL_CLUSTER_STATE={'new' if is_first else 'existing'}\n"
    files.write(FIRST_START, files.File(settings.encode()))
    try:
        run(["systemctl", "enable", UNIT])
        run(["systemctl", "restart", UNIT])
        complaint = f"etcd has no quorum. See `journalctl -u {UNIT}`"
        retry(lambda: MEMBER.call(f"{own}/kv/range", {"key": "AA=="}, timeout=10), 90, complaint)
    finally:
        FIRST_START.unlink()


if __name__ == "__main__":
    main(ARGUMENTS, converge)
