"""Whether a model's lineage is whole: made from committed code, back to uploads."""

import re
from dataclasses import dataclass, field

import sqlalchemy as sa

from rwmeta import api, limits
from rwmeta.service.calls import Row
from rwmeta.service.graph import with_equals
from rwmeta.service.tables import builds, inputs, outputs, versions


@dataclass
class Provenance:
    maker: Row | None = None
    gaps: list[str] = field(default_factory=list)
    volumes: set[int] = field(default_factory=set)  # The ids of those that its builds read or made.


def _own_gaps(build: Row) -> list[str]:
    if build.workflow == api.COMPOSED:
        return []
    pins = {
        "commit (its code was not committed)": build.commit,
        "image digest": re.search(r"@sha256:[0-9a-f]{64}$", build.image or ""),
        "nodes": build.nodes,
    }
    return [
        f"build {build.id} ({build.workflow}/{build.task}) has no {pin}" for pin, known in pins.items() if not known
    ]


def _makers(db: sa.Connection, team: str, version: int) -> list[Row]:
    """The build that made a version, and then those that made equal bytes, newest first. None made an upload."""
    columns = (column for column in builds.c if column.name != "packages")
    query = sa.select(*columns, outputs.c.version_id).join_from(outputs, builds, outputs.c.build_id == builds.c.id)
    query = query.join(versions, versions.c.id == outputs.c.version_id).where(builds.c.team == team)
    own = db.execute(query.where(outputs.c.version_id == version)).all()
    others = query.where(outputs.c.version_id.in_(with_equals([version])), outputs.c.version_id != version)
    others = others.where(~versions.c.stale, builds.c.commit.is_not(None), builds.c.reproduces.is_(None))
    return [*own, *db.execute(others.order_by(builds.c.id.desc()).limit(10))] if own else []


def _sides(db: sa.Connection, side: sa.Table, build: int) -> list[Row]:
    query = sa.select(versions.c.id, versions.c.volume_id).join(side).where(side.c.build_id == build)
    return list(db.execute(query))


def trace(db: sa.Connection, team: str, model: int) -> Provenance:
    """A version is whole if any build that made its bytes has all its pins, and only inputs that are whole."""
    makers: dict[int, list[Row]] = {}
    read: dict[int, list[Row]] = {}
    queue = [model]
    for version in queue:
        if version not in makers:
            makers[version] = _makers(db, team, version)
            for build in makers[version]:
                read[build.id] = _sides(db, inputs, build.id)
                queue += [row.id for row in read[build.id]]
        if len(read) > limits.GRAPH_BUILDS:
            return Provenance(gaps=[f"its lineage has more than {limits.GRAPH_BUILDS} builds"])
    if not makers[model]:
        return Provenance(gaps=["no recorded build made it"])

    whole: dict[int, Row | None] = {version: None for version, made in makers.items() if not made}
    count = -1
    while count < (count := len(whole)):
        for version in reversed([version for version in makers if version not in whole]):
            for build in makers[version]:
                if not _own_gaps(build) and all(row.id in whole for row in read[build.id]):
                    whole.setdefault(version, build)

    chain = [whole.get(model) or makers[model][0]]
    found, seen = Provenance(maker=chain[0]), {chain[0].id}
    for build in chain:
        found.gaps += _own_gaps(build)
        found.volumes |= {row.volume_id for row in (*read[build.id], *_sides(db, outputs, build.id))}
        for row in read[build.id]:
            # Of a version that is not whole, the newest maker is the one to put right.
            earlier = whole[row.id] if row.id in whole else max(makers[row.id], key=lambda maker: maker.id)
            if earlier and earlier.id not in seen:
                seen.add(earlier.id)
                chain.append(earlier)
    if not any(read[build.id] for build in chain):
        found.gaps.append("its build names no input")
    if model not in whole and not found.gaps:
        found.gaps.append("its lineage does not start at uploaded versions")
    return found
