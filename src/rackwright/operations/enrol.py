"""What the site's state must learn or forget before a new server can take a node's name."""

from collections.abc import Iterable

from rackwright.adapters.bmc.access import record_key
from rackwright.adapters.foreman import install
from rackwright.base.errors import UsageError
from rackwright.plan import Plan
from rackwright.site.problems import suggest
from rackwright.site.roster import Node
from rackwright.state import hostkeys
from rackwright.state.store import open_store


def prepare_node(plan: Plan, host: Node, replaces: bool, apply: bool) -> str:
    """Return what changes. A server that is in already, or is being installed, is left as it is."""
    url, address = plan.cluster.state_url, str(host.addresses["management"])
    known, shown = hostkeys.recorded(url, address), hostkeys.scan("ed25519", [address]).get(address)
    is_under_way = install.read_record(url, host.name).get("state", "done") != "done"
    if (known and known == shown) or (is_under_way and not known and plan.cluster.foreman):
        return ""
    if known and not replaces:
        what = "shows another host key" if shown else "does not answer"
        raise UsageError(f"{host.name} is not new, and {what}. For another server in its place, run replace.yml.")
    if not (shown or plan.cluster.foreman):
        raise UsageError(f"{host.name} does not answer SSH at {address}, and the site has no Foreman. Install it.")
    if not (shown or replaces):
        return ""
    if apply:
        if replaces:
            open_store(url).delete(record_key(host.name))
        install.write_record(url, host.name, "done" if shown else install.REPLACED)
        if shown:  # Last, since the next run goes by it.
            hostkeys.record(url, {address: shown}, replace=[address])
        else:
            hostkeys.forget(url, address)
    return "the host key that it shows is recorded" if shown else "its keys are forgotten, and it is to be installed"


def retiring_nodes(plan: Plan, names: list[str]) -> list[Node]:
    described = {node.name: node for node in plan.site.nodes}
    for name in names:
        if name not in described:
            raise UsageError(f"the site has no node {name!r}. {suggest(name, described)}")
        if described[name].role in ("management", "storage"):
            raise UsageError(f"{name} runs no jobs. It holds a share of the services, and can only be replaced.")
        if described[name].state != "retired":
            raise UsageError(f"{name} is {described[name].state}. First set nodes.{name}.state to retired.")
    return [described[name] for name in names]


def moving_nodes(plan: Plan, names: Iterable[str]) -> dict[str, list[str]]:
    """Return the nodes by the scheduler that they are to leave."""
    hosts = [plan.hosts[name] for name in names]
    if idle := [host.name for host in hosts if not host.scheduler]:
        raise UsageError(f"{idle[0]} runs no jobs, and so has no scheduler to change.")
    if not (plan.deploys and plan.has_own_slurm):
        raise UsageError("nodes move only between a managed Kubernetes and a managed Slurm, and the site lacks one.")
    return {old: [host.name for host in hosts if host.scheduler != old] for old in ("kubernetes", "slurm")}
