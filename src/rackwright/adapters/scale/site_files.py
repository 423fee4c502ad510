"""What Storage Scale's roles take from a site's folder and its state."""

from pathlib import Path

from rackwright.plan import Plan
from rackwright.plan.names import fqdn
from rackwright.site.text import read_text
from rackwright.state import hostkeys
from rackwright.state.store import open_store


def known_hosts(plan: Plan) -> str:
    """The recorded host keys, under the names that Scale logs in to."""
    assert plan.cluster.storage.scale
    networks = dict.fromkeys(["management", plan.cluster.storage.scale.network])
    recorded = (open_store(plan.cluster.state_url).read(hostkeys.KEY) or b"").decode().splitlines()
    keys = dict(line.split(" ", 1) for line in recorded if " " in line)
    return "".join(
        f"{','.join(fqdn(plan.cluster, node.name, network) for network in networks)} {key}\n"
        for node in plan.site.nodes
        if node.state != "spare" and (key := keys.get(str(node.addresses["management"])))
    )


def owner_key(plan: Plan) -> dict[str, str]:
    """The public key that the owner's admin sent, if it has come."""
    assert plan.cluster.storage.scale
    name = plan.cluster.storage.scale.owner.public_key_file
    path = plan.site.folder / Path(name or "").expanduser()
    return {"text": "".join(f"{line}\n" for line in read_text(path).splitlines())} if name else {}
