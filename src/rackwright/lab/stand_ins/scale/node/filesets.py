"""The commands for a file system, its filesets, quotas, snapshots and policy. No quota or IAM mode is enforced."""

import re
from collections.abc import Sequence
from urllib.parse import urlsplit

from .world import RefusalError, State, World, parse, table, tool

_MODES = ("off", "advisory", "noncompliant", "compliant", "compliant-plus")
_POOL_KIB = 2**30
_FILESET = (
    "filesystemName:filesetName:id:rootInode:status:path:parentId:created:inodes:dataInKB:comment:filesetMode:"
    "afmTarget:afmState:afmMode:afmFileLookupRefreshInterval:afmFileOpenRefreshInterval:afmDirLookupRefreshInterval:"
    "afmDirOpenRefreshInterval:afmAsyncDelay:afmNeedsRecovery:afmExpirationTimeout:afmRPO:afmLastPSnapId:inodeSpace:"
    "isInodeSpaceOwner:maxInodes:allocInodes:inodeSpaceMask:afmShowHomeSnapshots:afmNumReadThreads:reserved:"
    "afmReadBufferSize:afmWriteBufferSize:afmReadSparseThreshold:afmParallelReadChunkSize:afmParallelReadThreshold:"
    "snapId:afmNumFlushThreads:afmPrefetchThreshold:afmEnableAutoEviction:permChangeFlag:afmParallelWriteThreshold:"
    "freeInodes:afmNeedsResync:afmParallelWriteChunkSize:afmNumWriteThreads:afmPrimaryID:afmDRState:"
    "afmAssociatedPrimaryId:afmDIO:afmGatewayNode:afmIOFlags"
)
_QUOTA = (
    "filesystemName:quotaType:id:name:blockUsage:blockQuota:blockLimit:blockInDoubt:blockGrace:filesUsage:filesQuota:"
    "filesLimit:filesInDoubt:filesGrace:remarks:quota:defQuota:fid:filesetname"
)
_RULE = (
    r"RULE '[\w-]+' (SET POOL '(?P<pool>[\w-]+)'|MIGRATE FROM POOL '(?P<source>[\w-]+)' TO POOL '(?P<target>[\w-]+)'"
    r"( LIMIT\(\d+\))?)( FOR FILESET\('(?P<fileset>[\w-]+)'\))?( WHERE [\w ()<>-]+)?"
)


def new_fileset(comment: str, inodes: int = 100_352) -> State:
    shown = {"status": "Unlinked", "path": "--", "comment": comment, "filesetMode": "off", "isInodeSpaceOwner": 1}
    return {**shown, "maxInodes": inodes, "allocInodes": 1024, "freeInodes": 1023, "limits": {}, "snapshots": []}


def _fileset(file_system: State, name: str) -> State:
    if name not in file_system["filesets"]:
        raise RefusalError(f"Fileset {name} does not exist.")
    fileset: State = file_system["filesets"][name]
    return fileset


def _create(file_system: State, name: str, comment: str) -> State:
    if name == "new":
        raise RefusalError("The fileset name new is reserved.")
    if name in file_system["filesets"]:
        raise RefusalError(f"Fileset {name} already exists.")
    file_system["filesets"][name] = new_fileset(comment)
    return _fileset(file_system, name)


def _limit_inodes(fileset: State, limit: str | None) -> None:
    """Scale rounds up."""
    fileset["maxInodes"] = -(-int(limit) // 1024) * 1024 if limit else fileset["maxInodes"]


def _link(world: World, file_system: State, fileset: State, junction: str) -> None:
    paths = [each["path"] for each in file_system["filesets"].values()]
    if fileset["status"] == "Linked" or junction in paths or junction.rpartition("/")[0] not in paths:
        raise RefusalError(f"Cannot link the fileset at {junction}.")
    world.machine.make_folder(junction.removeprefix(f"{file_system['mount']}/"))
    fileset.update(status="Linked", path=junction)


@tool
def mmlsfs(world: World, words: Sequence[str]) -> str:
    file_system = world.reachable(parse(words, "device -Y").device)
    fields = {"defaultMountPoint": file_system["mount"], "storagePools": ";".join(file_system["pools"])}
    rows = [
        {"deviceName": file_system["name"], "fieldName": k, "data": v}
        for k, v in (fields | file_system["facts"]).items()
    ]
    return table("mmlsfs:", "deviceName:fieldName:data:remarks", rows)


@tool
def mmchfs(world: World, words: Sequence[str]) -> str:
    given = parse(words, "device -Q= --perfileset-quota")
    facts = world.owned(given.device)["facts"]
    facts.update({"quotasEnforced": "user;group;fileset"} if given.Q == "yes" else {})
    facts.update({"perfilesetQuotas": "Yes"} if given.perfileset_quota else {})
    return ""


@tool
def mmdf(world: World, words: Sequence[str]) -> str:
    file_system = world.reachable(parse(words, "device -Y").device)
    pools = [
        {"poolName": name, "poolSize": _POOL_KIB, "freeBlocks": _POOL_KIB * free // 100, "freeBlocksPct": free}
        for name, free in file_system["pools"].items()
    ]
    filesets = file_system["filesets"].values()
    most, allocated, free = (sum(each[key] for each in filesets) for key in ("maxInodes", "allocInodes", "freeInodes"))
    inodes = {"usedInodes": allocated - free, "freeInodes": free, "allocatedInodes": allocated, "maxInodes": most}
    header = "poolName:poolSize:freeBlocks:freeBlocksPct:freeFragments:freeFragmentsPct:maxDiskSize"
    return table("mmdf:poolTotal", header, pools, "0") + table("mmdf:inode", ":".join(inodes), [inodes])


@tool
def mmlsfileset(world: World, words: Sequence[str]) -> str:
    file_system = world.reachable(parse(words, "device -L -Y").device)
    rows = [
        {"filesystemName": file_system["name"], "filesetName": name, "id": number, **fileset}
        for number, (name, fileset) in enumerate(file_system["filesets"].items())
    ]
    return table("mmlsfileset:", _FILESET, rows, "-")


@tool
def mmcrfileset(world: World, words: Sequence[str]) -> str:
    given = parse(words, "device name -t= --inode-space= --inode-limit=")
    fileset = _create(world.owned(given.device), given.name, given.t or "")
    fileset["isInodeSpaceOwner"] = int(given.inode_space == "new")
    _limit_inodes(fileset, given.inode_limit)
    return f"Fileset {given.name} created.\n"


@tool
def mmlinkfileset(world: World, words: Sequence[str]) -> str:
    given = parse(words, "device name -J=")
    _link(world, world.owned(given.device), _fileset(world.owned(given.device), given.name), given.J)
    return f"Fileset {given.name} linked at {given.J}\n"


@tool
def mmchfileset(world: World, words: Sequence[str]) -> str:
    given = parse(words, "device name -t= --inode-limit= --iam-mode=")
    fileset = _fileset(world.owned(given.device), given.name)
    if given.iam_mode and given.iam_mode not in _MODES[_MODES.index(fileset["filesetMode"]) :]:
        raise RefusalError(f"The IAM mode cannot be changed from {fileset['filesetMode']} to {given.iam_mode}.")
    fileset.update(comment=given.t or fileset["comment"], filesetMode=given.iam_mode or fileset["filesetMode"])
    _limit_inodes(fileset, given.inode_limit)
    return ""


@tool
def mmafmcoskeys(world: World, words: Sequence[str]) -> str:
    given = parse(words, "bucket action --keyfile=")
    if not re.fullmatch(r"akey:\S+\nskey:\S+\n", world.machine.read(given.keyfile)):
        raise RefusalError("Incorrect key file.")
    world.cluster.setdefault("keyed_buckets", []).append(given.bucket)
    return ""


@tool
def mmafmcosconfig(world: World, words: Sequence[str]) -> str:
    given = parse(words, "device name --endpoint= --bucket= --dir= --mode= --object-fs --xattr")
    file_system = world.owned(given.device)
    if not any("gateway" in node["roles"] for node in world.cluster["nodes"].values()):
        raise RefusalError("There is no gateway node in the cluster.")
    if f"{given.bucket}:{urlsplit(given.endpoint).hostname}" not in world.cluster.get("keyed_buckets", []):
        raise RefusalError(f"The keys of bucket {given.bucket} are not set.")
    fileset = _create(file_system, given.name, "")
    fileset.update(afmTarget=f"{given.endpoint}/{given.bucket}", afmMode=given.mode)
    _link(world, file_system, fileset, f"{file_system['mount']}/{given.dir or given.name}")
    return ""


def _with_quotas(world: World, device: str, for_users: bool) -> State:
    file_system = world.owned(device)
    if file_system["facts"]["quotasEnforced"] == "none" or (
        for_users and file_system["facts"]["perfilesetQuotas"] == "No"
    ):
        raise RefusalError(f"Quota management of that kind is not enabled for {device}.")
    return file_system


@tool
def mmsetquota(world: World, words: Sequence[str]) -> str:
    given = parse(words, "target --user= --block=")
    device, _, name = given.target.partition(":")
    limit = int(given.block.partition(":")[2].removesuffix("G")) << 20
    _fileset(_with_quotas(world, device, bool(given.user)), name)["limits"][given.user or ""] = limit
    return ""


@tool
def mmrepquota(world: World, words: Sequence[str]) -> str:
    given = parse(words, "target -j -u -n -Y")
    device, _, name = given.target.partition(":")
    file_system = _with_quotas(world, device, given.u)
    if given.u:
        limits = {uid: kib for uid, kib in _fileset(file_system, name)["limits"].items() if uid}
    else:
        limits = {name: fileset["limits"].get("", 0) for name, fileset in file_system["filesets"].items()}
    kind = "USR" if given.u else "FILESET"
    rows = [
        {"filesystemName": device, "quotaType": kind, "id": who if given.u else number, "name": who, "blockLimit": kib}
        for number, (who, kib) in enumerate(limits.items())
    ]
    return f"*** Report for {kind} quotas on {device}\n" + table("mmrepquota:", _QUOTA, rows, "0")


def _snapshots(world: World, words: Sequence[str], must_exist: bool) -> tuple[list[str], str]:
    given = parse(words, "device snapshot")
    fileset, _, name = given.snapshot.partition(":")
    taken = _fileset(world.owned(given.device), fileset)["snapshots"]
    if (name in taken) != must_exist:
        raise RefusalError(f"Snapshot {name} {'does not exist' if must_exist else 'already exists'}.")
    return taken, name


@tool
def mmcrsnapshot(world: World, words: Sequence[str]) -> str:
    taken, name = _snapshots(world, words, must_exist=False)
    taken.append(name)
    return ""


@tool
def mmdelsnapshot(world: World, words: Sequence[str]) -> str:
    taken, name = _snapshots(world, words, must_exist=True)
    taken.remove(name)
    return ""


@tool
def mmlssnapshot(world: World, words: Sequence[str]) -> str:
    device = parse(words, "device -Y").device
    filesets = world.owned(device)["filesets"]
    rows = [{"directory": taken, "fileset": name} for name in filesets for taken in filesets[name]["snapshots"]]
    header = "filesystemName:directory:snapID:status:created:quotas:data:metadata:fileset:snapType"
    return table("mmlssnapshot:", header, rows) if rows else f"No snapshots in file system {device}\n"


@tool
def mmchpolicy(world: World, words: Sequence[str]) -> str:
    """It knows only the rules that Rackwright writes."""
    given = parse(words, "device file -I=")
    file_system, text = world.owned(given.device), world.machine.read(given.file)
    lines = re.sub(r"/\*.*?\*/", "", text).strip().splitlines()
    for line in lines:
        rule = re.fullmatch(_RULE, line)
        if not rule or {*rule.group("pool", "source", "target")} - {None, *file_system["pools"]}:
            raise RefusalError(f"Error while loading policy rules: {line}")
        _fileset(file_system, rule["fileset"] or "root")
    if given.I != "test":
        file_system["policy"] = text
    return f"Validated policy: Parsed {len(lines)} policy rules.\n"


@tool
def mmlspolicy(world: World, words: Sequence[str]) -> str:
    device = parse(words, "device -L").device
    return str(world.owned(device)["policy"] or f"No policy file was installed for file system '{device}'.\n")


@tool
def mmapplypolicy(world: World, words: Sequence[str]) -> str:
    given = parse(words, "device -I= --qos=")
    world.owned(given.device)["migrations"] += given.I != "test"
    return ""
