"""The stand-in for an ESS: a cluster that has a file system, and one node where root runs only its commands."""

import json
from pathlib import Path

from rackwright.adapters.scale.shell import BIN
from rackwright.base.files import write_atomically
from rackwright.lab import home
from rackwright.lab.stand_ins.package import lay_out
from rackwright.lab.stand_ins.scale.node.cluster import PUBLIC_KEY, give_key
from rackwright.lab.stand_ins.scale.node.filesets import new_fileset
from rackwright.lab.stand_ins.scale.node.machine import MEMBERSHIP
from rackwright.lab.stand_ins.scale.node.world import State, add_node, new_cluster
from rackwright.lab.stand_ins.scale.packages import base_files
from rackwright.site.scale import Owner

STATE = home.SCALE / "state.json"
_GATE = "usr/local/sbin/only-mm"
_ONLY_MM = f"""#!/bin/sh
case $SSH_ORIGINAL_COMMAND in
{BIN}/mm* | /usr/lib/openssh/sftp-server*) exec sh -c "$SSH_ORIGINAL_COMMAND" ;;
esac
echo "Only Storage Scale's own commands may run on the ESS, and not: $SSH_ORIGINAL_COMMAND" >&2
exit 126
"""


def as_delivered(owner: Owner) -> State:
    """Its protocol and gateway nodes exist only in this state."""
    cluster = new_cluster(owner.cluster)
    give_key(cluster)
    others = [*owner.gateways, *(owner.protocols.nodes if owner.protocols else [])]
    for name in dict.fromkeys([*owner.contacts, *others]):
        add_node(cluster, name, name, ["quorum", "manager"] if name in owner.contacts else [])
    cluster["file_system"] = {
        **{"name": owner.file_system, "mount": owner.mount, "policy": "", "migrations": 0},
        "facts": {"blockSize": 4 * 2**20, "ACLSemantics": "nfs4", "quotasEnforced": "none", "perfilesetQuotas": "No"},
        "pools": {"system": 95, "data": 60, "cold": 80},  # The percentage that is free.
        "filesets": {"root": new_fileset("root fileset") | {"status": "Linked", "path": owner.mount}},
    }
    return {"clusters": {owner.cluster: cluster}}


def _owner() -> Owner:
    scale = home.plan().cluster.storage.scale
    assert scale
    return scale.owner


def prepare() -> None:
    home.SCALE.mkdir(mode=0o700, exist_ok=True)
    for folder in (home.SHARED, home.SCALE / "daemons"):
        folder.mkdir(exist_ok=True)
    if home.plan().cluster.storage.scale and not STATE.exists():
        write_atomically(STATE, json.dumps(as_delivered(_owner())).encode())


def install(root: Path) -> None:
    name = _owner().cluster
    key = home.SSH_KEY.with_suffix(".pub").read_text()
    files = {str(MEMBERSHIP)[1:]: name, PUBLIC_KEY[1:]: json.loads(STATE.read_text())["clusters"][name]["key"]}
    files |= {_GATE: _ONLY_MM, "root/.ssh/authorized_keys": f'command="/{_GATE}" {key}'}
    lay_out(root, base_files() | files)
