"""The commands of a remote mount, on both clusters."""

from collections.abc import Sequence

from .cluster import digest
from .world import RefusalError, State, World, parse, tool


def _entry(entries: State, name: str, action: str) -> State:
    if (name in entries) == (action == "add"):
        raise RefusalError(f"{name} is {'already' if name in entries else 'not'} defined.")
    entry: State = entries.setdefault(name, {"file_systems": []})
    return entry


def _key(world: World, file: str | None, cluster: str) -> str:
    text = world.machine.read(file) if file else ""
    if f"clusterName={cluster}" not in text.splitlines():
        raise RefusalError(f"{file} does not contain the key of {cluster}.")
    return digest(text)


def _block(**fields: str) -> str:
    return "".join(f"{key.replace('_', ' ') + ':':<21}{value}\n" for key, value in fields.items()) + "\n"


@tool
def mmauth(world: World, words: Sequence[str]) -> str:
    given, cluster = parse(words, "action name -k= -f= -a="), world.cluster
    if given.action == "show":
        entries = [
            (name, entry["digest"], f"\n{'':21}".join(f"{fs:<9} (rw, root allowed)" for fs in entry["file_systems"]))
            for name, entry in cluster["authorised"].items()
            if given.name == "all"
        ]
        entries.append((f"{cluster['name']} (this cluster)", cluster["digest"], "(all rw)"))
        return "".join(
            _block(
                Cluster_name=name,
                Cipher_list="AUTHONLY",
                SHA_digest=key,
                File_system_access=access or "(none authorized)",
            )
            for name, key, access in entries
        )
    entry = _entry(cluster["authorised"], given.name, given.action)
    if given.action == "grant":
        entry["file_systems"].append(world.owned(given.f)["name"])
    else:
        entry["digest"] = _key(world, given.k, given.name)
    return "mmauth: Command successfully completed\n"


@tool
def mmremotecluster(world: World, words: Sequence[str]) -> str:
    given, entries = parse(words, "action name -n= -k="), world.cluster["remote_clusters"]
    if given.action == "show":
        if not entries:
            raise RefusalError("There are no remote cluster definitions.")
        return "".join(
            _block(Cluster_name=n, Contact_nodes=e["contacts"], SHA_digest=e["digest"]) for n, e in entries.items()
        )
    entry = _entry(entries, given.name, given.action)
    if given.k or given.action == "add":
        entry["digest"] = _key(world, given.k, given.name)
    entry["contacts"] = given.n or entry.get("contacts", "")
    return ""


@tool
def mmremotefs(world: World, words: Sequence[str]) -> str:
    given, entries = parse(words, "action name -f= -C= -T= -A="), world.cluster["remote_file_systems"]
    if given.action == "show":
        if not entries:
            raise RefusalError("There are no remote file systems.")
        rows = [
            f"{d:<11} {e['name']:<12} {e['cluster']:<23} {e['mount']:<18} rw  {e['auto']}  -  0"
            for d, e in entries.items()
        ]
        return "\n".join(
            ["Local Name  Remote Name  Cluster name  Mount Point  Mount Options  Automount  Drive  Priority", *rows, ""]
        )
    entry = _entry(entries, given.name, given.action)
    if given.action == "add":
        _entry(world.cluster["remote_clusters"], given.C, "use")
        entry.update(name=given.f, cluster=given.C, mount=given.T)
    entry["auto"] = given.A or "no"
    return ""


@tool
def mmmount(world: World, words: Sequence[str]) -> str:
    device, host = parse(words, "device").device, world.machine.host
    if world.status(host) != "active":
        raise RefusalError("GPFS is not ready to handle commands yet.")
    world.reachable(device)
    world.tell([host], "mount", world.cluster["remote_file_systems"][device]["mount"])
    return "mmmount: Mounting file systems ...\n"
