"""The file systems that the nodes share, and the GPU nodes' scratch."""

from typing import Any

from pydantic import TypeAdapter, ValidationError

from rackwright.fabric.audit import listing
from rackwright.operations.discover.found import Facts, in_half, usual
from rackwright.site.fields import Device, MountPoint
from rackwright.site.mounts import Mount


def _fits(shape: Any, value: Any) -> bool:
    try:
        TypeAdapter(shape).validate_python(value)
    except ValidationError:
        return False
    return True


def shared(kinds: list[list[Facts]], notes: list[str]) -> dict[str, Any]:
    """Describe what every kind of node mounts. Validation reads from the largest on which root can make its files."""
    by_kind = [in_half([mount["target"] for mount in f.get("network_mounts", ())] for f in nodes) for nodes in kinds]
    every = [mount for nodes in kinds for facts in nodes for mount in facts.get("network_mounts", ())]
    mounts, sizes, others = {}, {}, []
    for point in sorted({point for points in by_kind for point in points}):
        own = [mount for mount in every if mount["target"] == point]
        entry: dict[str, Any] = {"type": usual(m["fstype"] for m in own), "source": usual(m["source"] for m in own)}
        entry |= {"options": ["ro"]} if usual("rw" in m["options"].split(",") for m in own) is False else {}
        if not (all(point in points for points in by_kind) and _fits(dict[MountPoint, Mount], {point: entry})):
            others.append(point)
            continue
        mounts[point] = entry
        if usual(mount["root_may_write"] for mount in own):
            sizes[point] = max(mount["bytes"] for mount in own)
    if others:
        notes.append(
            f"Not every kind of node mounts these, or their names are unusual: {listing(others)}. They are not checked."
        )
    if not sizes:
        notes.append(
            "No shared file system's speed is tested. That takes one that all nodes mount, and root may write to."
        )
        return {"mounts": mounts} if mounts else {}
    return {"shared": {"mount": max(sizes, key=sizes.__getitem__)}, "mounts": mounts}


def scratch(kinds: dict[str, list[Facts]]) -> tuple[str | None, dict[str, list[str]]]:
    """Return the mount point of most kinds' largest local file system, and its drives for each kind that has it."""

    def largest_of(facts: Facts) -> str:
        own: dict[str, Any] = facts.get("local_mounts", {})
        return max(own, key=lambda point: own[point]["bytes"], default="")

    largest = {name: usual(map(largest_of, nodes)) for name, nodes in kinds.items()}
    point = usual(point for point in largest.values() if point and _fits(MountPoint, point))
    drives = {}
    for name in (name for name in kinds if point and largest[name] == point):
        each = (f["local_mounts"][point]["drives"] for f in kinds[name] if point in f.get("local_mounts", ()))
        _, own = usual((len(some), tuple(some)) for some in each) or (0, ())
        drives[name] = [drive for drive in own if _fits(Device, drive)]
    return point, drives
