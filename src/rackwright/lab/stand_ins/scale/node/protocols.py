"""The commands of Cluster Export Services. Nothing is served."""

import re
from collections.abc import Sequence

from .world import RefusalError, State, World, parse, table, tool


def _ces(world: World, service: str | None = None) -> State:
    if not any("ces" in node["roles"] for node in world.cluster["nodes"].values()):
        raise RefusalError("Cluster Export Services are not enabled on any node.")
    empty: State = {"addresses": [], "services": [], "authentication": None, "NFS": {}, "SMB": {}}
    ces: State = world.cluster.setdefault("ces", empty)
    if service and service not in ces["services"]:
        raise RefusalError(f"The {service} service is not enabled.")
    return ces


def _exports(world: World, service: str, action: str, name: str, path: str | None) -> State:
    ces, paths = _ces(world, service), [each["path"] for each in world.cluster["file_system"]["filesets"].values()]
    if action == "add" and not (ces["authentication"] and path in paths):
        raise RefusalError("File authentication is not configured, or the path is not in the file system.")
    if action != "list" and (name in ces[service]) == (action == "add"):
        raise RefusalError(f"The export {name} {'exists already' if action == 'add' else 'is unknown'}.")
    exports: State = ces[service]
    return exports


@tool
def mmces(world: World, words: Sequence[str]) -> str:
    given, ces = parse(words, "subject action name? --ces-ip= -Y"), _ces(world)
    if given.action == "list":
        return table("mmces:address", "cesAddress:cesNode", [{"cesAddress": each} for each in ces["addresses"]])
    present, new = (ces["addresses"], given.ces_ip.split(",")) if given.ces_ip else (ces["services"], [given.name])
    if set(present) & set(new):
        raise RefusalError(f"{new[0]} is there already.")
    present += new
    return ""


@tool
def mmuserauth(world: World, words: Sequence[str]) -> str:
    given = parse(
        words,
        "service action --data-access-method= --type= --servers= --user-name= --netbios-name= --pwd-file= --base-dn= "
        "--enable-server-tls --idmap-role= --unixmap-domains=",
    )
    ces = _ces(world)
    if given.action == "list":
        kind = ces["authentication"]
        return f"FILE access configuration : {kind.upper()}\n" if kind else "FILE access not configured\n"
    if ces["authentication"] or not ces["services"]:
        raise RefusalError("Authentication is configured already, or there is no service to configure it for.")
    stanza = world.machine.read(f"/var/mmfs/ssl/keyServ/tmp/{given.pwd_file}") if given.pwd_file else ""
    if given.type != "userdefined" and not re.fullmatch(r"%fileauth:\npassword=.+\n", stanza):
        raise RefusalError("The password file is missing or incorrect.")
    ces["authentication"] = given.type
    return ""


@tool
def mmnfs(world: World, words: Sequence[str]) -> str:
    given = parse(words, "export action path? --client= --nfsadd= --nfschange= --nfsremove= --nfsdefs= --force -Y")
    exports = _exports(world, "NFS", given.action, given.path, given.path)
    if given.action == "list":
        if not exports:
            raise RefusalError("There are no exports defined.")
        paths = [given.nfsdefs] if given.nfsdefs else exports
        rows = [{"Path": path, "Clients": client, **how} for path in paths for client, how in exports[path].items()]
        return table(
            "mmcesnfslsexport:nfsexports",
            "Path:Delegations:Clients" + (":Access_Type:Squash" if given.nfsdefs else ""),
            rows,
        )
    clients = exports.setdefault(given.path, {})
    for client, options in re.findall(r"([^;(]+)\(([^)]+)\)", given.client or given.nfsadd or given.nfschange or ""):
        if (client in clients) != bool(given.nfschange):
            raise RefusalError(f"The client {client} is {'there already' if client in clients else 'unknown'}.")
        clients[client] = {key: value.upper() for key, value in (pair.split("=") for pair in options.split(","))}
    for client in (given.nfsremove or "").split(","):
        clients.pop(client, None)
    if given.action == "remove":
        del exports[given.path]
    return ""


@tool
def mmsmb(world: World, words: Sequence[str]) -> str:
    given = parse(words, "export action name? path? --option= --all --force -Y")
    exports = _exports(world, "SMB", given.action, given.name, given.path)
    if given.action == "list":
        return table("mmsmb:", "export:path:read only", [{"export": name, **each} for name, each in exports.items()])
    if given.action == "remove":
        del exports[given.name]
    else:
        exports.setdefault(given.name, {"path": given.path}).update([given.option.split("=")])
    return ""
