"""Cluster Export Services on the owning cluster: nodes, addresses, authentication, and NFS and SMB exports."""

import re

from rackwright.adapters.scale import settings
from rackwright.adapters.scale.shell import Changes, ScaleError, Shell, column, listed
from rackwright.node.readers.gpfs import Row
from rackwright.site.scale import Authentication, Owner, Protocols

_PASSWORD_FOLDER, _PASSWORD_FILE = "/var/mmfs/ssl/keyServ/tmp", "rackwright.pwd"


def give_role(changes: Changes, cluster: list[Row], nodes: list[str], role: str, option: str) -> None:
    """``cluster`` is what mmlscluster lists, in which a name may be longer than the site's."""
    due = []
    for node in nodes:
        rows = [
            row
            for row in cluster
            for key in ("daemonNodeName", "adminNodeName")
            if f"{row[key]}.".startswith(f"{node}.")
        ]
        if cluster and not rows:
            raise ScaleError(f"the owning cluster has no node {node}")
        if not rows or role not in listed(rows[0]["otherNodeRolesAlias"]):
            due.append(node)
    if due:
        changes.add("mmchlicense", "server", "--accept", "-N", ",".join(due))
        changes.add("mmchnode", option, "-N", ",".join(due))


def _authenticate(changes: Changes, login: Authentication, shown: str, password: str) -> None:
    if present := re.search(r"FILE access configuration *: *(\w+)", shown):
        if present[1].lower() != login.type:
            raise ScaleError(f"the protocol nodes authenticate by {present[1]}. Changing that remaps ids: do it there.")
        return
    words = ["mmuserauth", "service", "create", "--data-access-method", "file", "--type", login.type]
    if login.type == "userdefined":
        changes.add(*words)
        return
    words += ["--servers", ",".join(login.servers), "--user-name", str(login.user)]
    words += ["--netbios-name", str(login.netbios_name), "--pwd-file", _PASSWORD_FILE]
    if login.type == "ldap":
        words += ["--base-dn", str(login.base_dn), *(["--enable-server-tls"] if login.tls else [])]
    else:
        words += ["--idmap-role", "master", "--unixmap-domains", str(login.unix_ids)]
    changes.add(
        *words, file=(f"{_PASSWORD_FOLDER}/{_PASSWORD_FILE}", f"%fileauth:\npassword={password}\n"), secret=True
    )


def _nfs(changes: Changes, shell: Shell, owner: Owner, paths: dict[str, str], is_on: bool) -> None:
    exported = {row["Path"] for row in shell.rows("mmnfs", "export", "list")} if is_on else set()
    for name, path in paths.items():
        export = owner.filesets[name].nfs if name in owner.filesets else None
        if not export:
            if path in exported:
                changes.add("mmnfs", "export", "remove", path, "--force")
            continue
        access, clients = "RW" if export.writable else "RO", list(map(str, export.clients))
        rows = shell.rows("mmnfs", "export", "list", "--nfsdefs", path) if path in exported else []
        present = {row["Clients"]: (row["Access_Type"].upper(), row["Squash"].upper()) for row in rows}
        new = [client for client in clients if client not in present]
        altered = [client for client in clients if present.get(client) not in (None, (access, "ROOT_SQUASH"))]
        for option, due in (("--nfsadd", new), ("--nfschange", altered)):
            if due:
                action = ("change", path, option) if present else ("add", path, "--client")
                changes.add(
                    "mmnfs", "export", *action, ";".join(f"{c}(Access_Type={access},Squash=root_squash)" for c in due)
                )
        if gone := [client for client in present if client not in clients]:
            changes.add("mmnfs", "export", "change", path, "--nfsremove", ",".join(gone))


def _smb(changes: Changes, shell: Shell, owner: Owner, paths: dict[str, str], is_on: bool) -> None:
    shares = {column(row, 7): row for row in shell.rows("mmsmb", "export", "list", "--all")} if is_on else {}
    for name, path in paths.items():
        export, share = owner.filesets[name].smb if name in owner.filesets else None, shares.get(name)
        if share and column(share, 8) != path:
            if export:
                raise ScaleError(f"there is an SMB share {name} already, of {column(share, 8)}")
        elif export:
            read_only = "no" if export.writable else "yes"
            if not share:
                changes.add("mmsmb", "export", "add", name, path, "--option", f"read only={read_only}")
            elif share.get("read only", read_only).lower() != read_only:
                changes.add("mmsmb", "export", "change", name, "--option", f"read only={read_only}")
        elif share:
            changes.add("mmsmb", "export", "remove", name, "--force")


def _serve(changes: Changes, shell: Shell, wanted: Protocols, cluster: list[Row], is_on: bool) -> None:
    root = settings.configured(shell).get(("cesSharedRoot", ""))
    if not root:
        changes.add("mmchconfig", f"cesSharedRoot={wanted.shared_root}")
    elif root != wanted.shared_root:
        raise ScaleError(f"CES keeps its state in {root}, and moving that stops every export. Describe it so.")
    give_role(changes, cluster, wanted.nodes, "ces", "--ces-enable")
    present = [column(row, 7) for row in shell.rows("mmces", "address", "list")] if is_on else []
    if due := [str(address) for address in wanted.addresses if str(address) not in present]:
        changes.add("mmces", "address", "add", "--ces-ip", ",".join(due))
    if others := sorted(set(present) - set(map(str, wanted.addresses))):
        changes.warnings.append(f"CES addresses that are not described, and stay: {', '.join(others)}.")


def differences(
    changes: Changes, shell: Shell, owner: Owner, cluster: list[Row], ours: dict[str, Row], password: str
) -> None:
    """An export that leaves the description is withdrawn, for the site's own filesets alone."""
    is_on = any("ces" in listed(row["otherNodeRolesAlias"]) for row in cluster)
    summary = shell.tables("mmlscluster", "--ces").get("cesSummary", []) if is_on else []
    services = [service.upper() for row in summary for service in listed(row["EnabledServices"])]
    if owner.protocols:
        login = owner.protocols.authentication
        _serve(changes, shell, owner.protocols, cluster, is_on)
        needed = {"NFS": any(each.nfs for each in owner.filesets.values())}
        needed["SMB"] = login.type == "ad" or any(each.smb for each in owner.filesets.values())
        for service in (service for service in needed if needed[service] and service not in services):
            changes.add("mmces", "service", "enable", service)
        if any(needed.values()):
            _authenticate(changes, login, shell.ask("mmuserauth", "service", "list") if services else "", password)
    paths = {name: row["path"] for name, row in ours.items()} | {name: owner.junction(name) for name in owner.filesets}
    _nfs(changes, shell, owner, paths, "NFS" in services)
    _smb(changes, shell, owner, paths, "SMB" in services)
