"""The commands for a cluster's nodes and settings."""

import hashlib
import re
import secrets
from collections.abc import Sequence

from .world import RefusalError, State, World, add_node, new_cluster, parse, short, table, tool

PUBLIC_KEY = "/var/mmfs/ssl/id_rsa.pub"
ATTRIBUTES = (
    "adminMode autoBuildGPL autoload cesSharedRoot ignorePrefetchLUNCount maxFilesToCache maxMBpS maxStatCache "
    "nsdbufspace numaMemoryInterleave pagepool prefetchPct subnets verbsPorts verbsRdma verbsRdmaCm verbsRdmaSend "
    "workerThreads"
)
_NEEDS_SERVER_LICENCE = ("quorum", "manager", "ces", "gateway")


def digest(key: str) -> str:
    return hashlib.sha256(key.strip().encode()).hexdigest()


def give_key(cluster: State) -> None:
    cluster["key"] = f"clusterName={cluster['name']}\npublicKey={secrets.token_hex(32)}\n"
    cluster["digest"] = digest(cluster["key"])


def _join(world: World, cluster: State, node_file: str) -> None:
    lines = [[*line.split(":"), "", ""] for line in world.machine.read(node_file).split()]
    for name, *_ in lines:
        if short(name) in cluster["nodes"]:
            raise RefusalError(f"Node {name} already belongs to a GPFS cluster.")
    world.machine.tell(
        [admin_name or name for name, _, admin_name, *_ in lines], "join", cluster["name"], cluster["key"]
    )
    for name, roles, admin_name, *_ in lines:
        add_node(
            cluster, name, admin_name or name, [role for role in roles.split("-") if role in ("quorum", "manager")]
        )


@tool
def mmcrcluster(world: World, words: Sequence[str]) -> str:
    given = parse(words, "-N= -C= -r= -R= -A")
    if world.machine.membership():
        raise RefusalError("This node already belongs to a GPFS cluster.")
    voters = re.findall(r"^([^:\s]+):[\w-]*\bquorum", world.machine.read(given.N), re.MULTILINE)
    if not 1 <= len(voters) <= 8:
        raise RefusalError("At least one node, and not more than eight, must be defined as quorum nodes.")
    # A name with no dot gets a node's domain, or that node's name if it has none.
    cluster = new_cluster(given.C if "." in given.C else f"{given.C}.{voters[0].partition('.')[2] or voters[0]}")
    give_key(cluster)
    _join(world, cluster, given.N)
    world.state["clusters"][cluster["name"]] = cluster
    return "mmcrcluster: Command successfully completed\n"


@tool
def mmaddnode(world: World, words: Sequence[str]) -> str:
    _join(world, world.cluster, parse(words, "-N=").N)
    return ""


@tool
def mmsdrrestore(world: World, words: Sequence[str]) -> str:
    world.tell(world.hosts(parse(words, "-N=").N), "join", world.cluster["name"], world.cluster["key"])
    return ""


@tool
def mmdelnode(world: World, words: Sequence[str]) -> str:
    hosts, cluster = world.hosts(parse(words, "-N=").N), world.cluster
    if running := [host for host in hosts if world.is_up(host)]:
        raise RefusalError(f"GPFS is still active on {running[0]}.")
    if world.machine.host in hosts:
        raise RefusalError("The node that runs the command cannot be deleted.")
    world.require_quorum(without=hosts)
    world.tell(hosts, "leave")
    cluster["nodes"] = {host: node for host, node in cluster["nodes"].items() if host not in hosts}
    cluster["classes"] = {name: [h for h in nodes if h not in hosts] for name, nodes in cluster["classes"].items()}
    return ""


@tool
def mmchnode(world: World, words: Sequence[str]) -> str:
    given = parse(words, "-N= --quorum --manager --nonquorum --client --ces-enable --gateway")
    gains = [
        role
        for role, on in zip(
            _NEEDS_SERVER_LICENCE, (given.quorum, given.manager, given.ces_enable, given.gateway), strict=True
        )
        if on
    ]
    if given.ces_enable and "cesSharedRoot" not in world.cluster["config"][""]:
        raise RefusalError("CES shared root is not set.")
    if given.nonquorum:
        world.require_quorum(without=world.hosts(given.N))
    for node in (world.cluster["nodes"][host] for host in world.hosts(given.N)):
        if gains and node["licence"] != "server":
            raise RefusalError(f"Node {node['name']} does not have a GPFS server license designation.")
        losses = (["quorum"] if given.nonquorum else []) + (["manager"] if given.client else [])
        node["roles"] = sorted({*node["roles"], *gains} - set(losses))
    if sum("quorum" in node["roles"] for node in world.cluster["nodes"].values()) > 9:
        raise RefusalError("The number of quorum nodes exceeds the maximum allowed.")
    return ""


@tool
def mmlscluster(world: World, words: Sequence[str]) -> str:
    parse(words, "-Y --ces")
    cluster, ces = world.cluster, world.cluster.get("ces", {})
    summary = {"clusterName": cluster["name"], "clusterId": int(cluster["digest"][:15], 16), "repositoryType": "CCR"}
    nodes = [
        {"nodeNumber": node["number"], "daemonNodeName": node["name"], "adminNodeName": node["admin_name"]}
        | {"designation": "quorumManager" if "quorum" in node["roles"] else ""}
        | {"otherNodeRolesAlias": ",".join(role for role in node["roles"] if role in ("ces", "gateway"))}
        for node in cluster["nodes"].values()
    ]
    services = [{"EnabledServices": ",".join(ces["services"])}] if ces else []
    return (
        table(
            "mmlscluster:clusterSummary",
            "clusterName:clusterId:uidDomain:rshPath:rshSudoWrapper:rcpPath:rcpSudoWrapper:repositoryType:"
            "primaryServer:secondaryServer",
            [summary],
        )
        + table(
            "mmlscluster:clusterNode",
            "nodeNumber:daemonNodeName:ipAddress:adminNodeName:designation:otherNodeRoles:adminLoginName:"
            "otherNodeRolesAlias",
            nodes,
        )
        + table("mmlscluster:cesSummary", "cesSharedRoot:EnabledServices:logLevel:addressPolicy", services)
    )


@tool
def mmchlicense(world: World, words: Sequence[str]) -> str:
    given = parse(words, "kind --accept -N=")
    if not given.accept or given.kind not in ("client", "server"):
        raise RefusalError("The license was not accepted.")
    for node in (world.cluster["nodes"][host] for host in world.hosts(given.N)):
        if given.kind == "client" and node["roles"]:
            raise RefusalError(f"Node {node['name']} requires a server license.")
        node["licence"] = given.kind
    return ""


@tool
def mmlslicense(world: World, words: Sequence[str]) -> str:
    parse(words, "-L -Y")
    rows = [
        {
            "nodeName": n["name"],
            "requiredLicense": "server" if n["roles"] else "client",
            "designatedLicense": n["licence"],
        }
        for n in world.cluster["nodes"].values()
    ]
    return table("mmlslicense:", "nodeName:requiredLicense:designatedLicense", rows)


@tool
def mmcrnodeclass(world: World, words: Sequence[str]) -> str:
    given = parse(words, "name -N=")
    if given.name in world.cluster["classes"]:
        raise RefusalError(f"Node class {given.name} already exists.")
    world.cluster["classes"][given.name] = world.hosts(given.N)
    return ""


@tool
def mmchnodeclass(world: World, words: Sequence[str]) -> str:
    given = parse(words, "name action -N=")
    if given.name not in world.cluster["classes"] or given.action != "replace":
        raise RefusalError(f"Node class {given.name} does not exist.")
    world.cluster["classes"][given.name] = world.hosts(given.N)
    return ""


@tool
def mmlsnodeclass(world: World, words: Sequence[str]) -> str:
    parse(words, "--user -Y")
    rows = [
        {"nodeClassName": name, "allMembers": ",".join(world.cluster["nodes"][host]["name"] for host in hosts)}
        for name, hosts in world.cluster["classes"].items()
    ]
    return table("mmlsnodeclass:", "nodeClassName:memberClasses:memberNodes:allMembers", rows)


@tool
def mmchconfig(world: World, words: Sequence[str]) -> str:
    given, config = parse(words, "values -N="), world.cluster["config"]
    if given.N and given.N not in world.cluster["classes"]:
        raise RefusalError(f"Incorrect node {given.N} specified for command.")
    for key, _, value in (pair.partition("=") for pair in given.values.split(",")):
        if key not in ATTRIBUTES.split() or not value:
            raise RefusalError(f"Unknown attribute specified: {key}.")
        for values in () if given.N else config.values():
            values.pop(key, None)
        config.setdefault(given.N or "", {})[key] = value
    return "mmchconfig: Command successfully completed\n"


@tool
def mmlsconfig(world: World, words: Sequence[str]) -> str:
    """A value that classes share is one row."""
    parse(words, "-Y")
    scopes: dict[tuple[str, str, bool], list[str]] = {}
    for where, values in world.cluster["config"].items():
        for key, value in values.items():
            scopes.setdefault((key, value, bool(where)), []).append(where)
    rows = [{"configParameter": k, "value": v, "nodeList": ",".join(where)} for (k, v, _), where in scopes.items()]
    return table("mmlsconfig:", "configParameter:value:nodeList", rows)
