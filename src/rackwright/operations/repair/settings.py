"""What the service knows of its site. The role repair puts it on each management node."""

from dataclasses import replace
from functools import cache
from pathlib import Path

from rackwright.acceptance.checks.jobs import fleet_of
from rackwright.adapters.remote import Remote, Undescribed
from rackwright.operations.repair.machine import Rules
from rackwright.operations.repair.world import DAY_S, Member
from rackwright.operations.upgrade import Quorum, quorums
from rackwright.plan import Plan, repair
from rackwright.site import Site, load_site

FOLDER = Path(repair.FOLDER)
_NEED_SECRETS = ("ca", "minio", "blob_cache", "switches", "door")


@cache
def own_site() -> Site:
    """Return the site with this node's copy of its state, and without the layers whose secrets are not here."""
    site = load_site(FOLDER / "site")
    layers = site.cluster.layers.model_copy(update=dict.fromkeys(_NEED_SECRETS, "off"))
    return replace(site, cluster=site.cluster.model_copy(update={"state_url": str(FOLDER / "state"), "layers": layers}))


def secret(name: str) -> str:
    return (FOLDER / "secrets" / name).read_text().strip()


def remote(plan: Plan) -> Remote:
    login = {"ansible_user": repair.USER, "ansible_ssh_private_key_file": str(FOLDER / "secrets/ssh_key")}
    logins = {host.name: login | {"ansible_host": str(host.addresses["management"])} for host in plan.members()}
    return Undescribed(logins, plan.cluster.state_url, accepts_new_keys=False)


def rules(plan: Plan) -> Rules:
    members = {
        host.name: Member(
            fleet_of(plan, host),
            host.hardware.gpus.count if host.hardware.gpus else 0,
            plan.covers("bmc", host),
            host.rack,
        )
        for host in repair.members(plan)
    }
    shared = list(quorums(plan))
    for fabric, managers in plan.managers.items() if plan.mode("subnet_manager") == "external" else ():
        # Nothing tells whether the standby of another's subnet manager works.
        shared.append(Quorum(f"the subnet manager of {fabric}", "", [manager.host for manager in managers], 0))
    own = [quorum for quorum in shared if members.keys() & set(quorum.members)]
    return Rules(members, repair.budget(plan), own, plan.cluster.repair.wait_days * DAY_S)
