"""Filesets on the owning cluster, with their quotas, IAM modes and copies to S3. None is ever unlinked or deleted."""

from collections.abc import Mapping
from typing import get_args
from urllib.parse import urlsplit

from rackwright.adapters.scale.shell import TEMPORARY, Changes, ScaleError, Shell
from rackwright.node.readers.gpfs import Row
from rackwright.site.scale import IamMode, Owner, S3Copy

_KEY_FILE = f"{TEMPORARY}/rackwright.s3"
_MODES = [mode.replace("-", "") for mode in ("off", *get_args(IamMode))]
_KIB_PER_GIB = 2**20


def mark(client: str) -> str:
    """The comment on the filesets that this site made."""
    return f"Rackwright for {client}"


def _copies_to(row: Row, copy: S3Copy) -> bool:
    return row.get("afmTarget", "").rstrip("/").endswith(f"/{copy.bucket}")


def _create_copied(changes: Changes, owner: Owner, name: str, copy: S3Copy, key: str) -> None:
    access, _, secret = key.partition(":")
    endpoint = str(copy.endpoint).rstrip("/")
    bucket, text = f"{copy.bucket}:{urlsplit(endpoint).hostname}", f"akey:{access}\nskey:{secret}\n"
    changes.add("mmafmcoskeys", bucket, "set", "--keyfile", _KEY_FILE, file=(_KEY_FILE, text), secret=True)
    options = ("--endpoint", endpoint, "--bucket", copy.bucket, "--dir", owner.path(name))
    changes.add("mmafmcosconfig", owner.file_system, name, *options, "--mode", "sw", "--object-fs", "--xattr")


def _raise_mode(changes: Changes, owner: Owner, name: str, row: Row) -> None:
    worm, shown = owner.filesets[name].worm, row.get("filesetMode", "off")
    wanted, present = (mode.lower().replace("-", "") for mode in (worm.mode if worm else "off", shown))
    if present not in _MODES or _MODES.index(present) > _MODES.index(wanted):
        raise ScaleError(f"the fileset {name} is in the IAM mode {shown}, which cannot be lowered. Describe it so.")
    if worm and present != wanted:
        if worm.mode.startswith("compliant") and worm.irreversible_for != name:
            raise ScaleError(f"the mode {worm.mode} cannot be undone. To consent, add 'irreversible_for: {name}'.")
        changes.add("mmchfileset", owner.file_system, name, "--iam-mode", worm.mode)


def _fileset(changes: Changes, owner: Owner, name: str, row: Row, comment: str, key: str) -> None:
    fileset, device, junction = owner.filesets[name], owner.file_system, owner.junction(name)
    if not row and fileset.s3_copy:
        _create_copied(changes, owner, name, fileset.s3_copy, key)
        row = {"status": "Linked", "path": junction}
    elif not row:
        limit = ("--inode-limit", str(fileset.inodes))
        changes.add("mmcrfileset", device, name, "-t", comment, "--inode-space", "new", *limit)
        row = {"comment": comment, "maxInodes": str(fileset.inodes)}
    elif fileset.s3_copy and not _copies_to(row, fileset.s3_copy):
        raise ScaleError(f"the fileset {name} was not made with a copy to {fileset.s3_copy.bucket}. Use a new one.")
    elif not fileset.s3_copy and row.get("afmTarget", "-") != "-":
        changes.warnings.append(f"The fileset {name} is still copied to {row['afmTarget']}.")
    if row.get("comment") != comment:
        changes.add("mmchfileset", device, name, "-t", comment)
    if row.get("isInodeSpaceOwner") == "0":
        raise ScaleError(f"the fileset {name} shares its parent's inodes, so it can have no limit and no snapshots")
    if int(row.get("maxInodes", 0)) < fileset.inodes:
        changes.add("mmchfileset", device, name, "--inode-limit", str(fileset.inodes))
    if row.get("status") != "Linked":
        changes.add("mmlinkfileset", device, name, "-J", junction)
    elif row["path"] != junction:
        raise ScaleError(f"the fileset {name} is linked at {row['path']}, and moving it would stop its users")
    _raise_mode(changes, owner, name, row)


def differences(
    changes: Changes, shell: Shell, owner: Owner, client: str, keys: Mapping[str, str], takeover: bool
) -> dict[str, Row]:
    """Return the filesets that are there already and are this site's, the dropped ones too."""
    comment = mark(client)
    rows = {row["filesetName"]: row for row in shell.rows("mmlsfileset", owner.file_system, "-L")}
    for name in sorted(owner.filesets, key=lambda name: owner.path(name).count("/")):
        row, copy = rows.get(name, {}), owner.filesets[name].s3_copy
        if row and row["comment"] != comment and not (takeover or (copy and _copies_to(row, copy))):
            raise ScaleError(f"Rackwright did not make the fileset {name}. Add 'storage' to the site's takeover.")
        _fileset(changes, owner, name, row, comment, keys.get(f"filesets.{name}", ""))
    ours = {name: row for name, row in rows.items() if name in owner.filesets or row["comment"] == comment}
    for name in sorted(ours.keys() - owner.filesets.keys()):
        changes.warnings.append(f"The fileset {name} is no longer described. It stays, at {ours[name]['path']}.")
    return ours


def quotas(
    changes: Changes, shell: Shell, owner: Owner, facts: dict[str, str], uids: list[int], made: set[str]
) -> None:
    """``facts`` are the file system's attributes, and ``made`` the filesets that exist."""
    device, filesets = owner.file_system, owner.filesets
    is_on, for_users = "fileset" in facts.get("quotasEnforced", ""), facts.get("perfilesetQuotas", "").lower() == "yes"
    if not is_on and any(fileset.quota_gib or fileset.user_quota_gib for fileset in filesets.values()):
        changes.add("mmchfs", device, "-Q", "yes")
    if not for_users and any(fileset.user_quota_gib for fileset in filesets.values()):
        changes.add("mmchfs", device, "--perfileset-quota")

    def settle(rows: list[Row], key: str, value: str, gib: int | None, *target: str) -> None:
        limit = next((int(row["blockLimit"]) for row in rows if row[key] == value), 0)
        if limit != (gib or 0) * _KIB_PER_GIB:
            changes.add("mmsetquota", *target, "--block", f"{gib}G:{gib}G" if gib else "0:0")

    of_filesets = shell.rows("mmrepquota", "-j", device) if is_on and made else []
    for name, fileset in filesets.items():
        settle(of_filesets, "name", name, fileset.quota_gib, f"{device}:{name}")
        of_users = (
            shell.rows("mmrepquota", "-u", "-n", f"{device}:{name}") if is_on and for_users and name in made else []
        )
        for uid in map(str, uids):
            settle(of_users, "id", uid, fileset.user_quota_gib, f"{device}:{name}", "--user", uid)
