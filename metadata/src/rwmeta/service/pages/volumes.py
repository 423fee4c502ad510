"""The pages of volumes: their versions, two versions' differences, a version's lineage, and a build."""

from collections.abc import Mapping

import sqlalchemy as sa

from rwmeta import api, limits
from rwmeta.export.picture import svg
from rwmeta.fields import Number, VolumeName
from rwmeta.service import builds, volumes
from rwmeta.service.calls import SEALED, VERSIONS, AfterNumber, AfterText, Caller, Row, owner_and_name
from rwmeta.service.graph import reach
from rwmeta.service.listings import of_version
from rwmeta.service.pages import html
from rwmeta.service.pages.html import Html, link, tag
from rwmeta.service.reports import reports_on
from rwmeta.service.routes import PAGES, Router
from rwmeta.service.summaries import load
from rwmeta.service.tables import audit, files, versions

router = Router("pages", PAGES)
_VERSIONS = 200  # On a page.


def _pairs(values: Mapping[str, object]) -> str:
    return ", ".join(
        f"{name}={value:.6g}" if isinstance(value, float) else f"{name}={value}" for name, value in values.items()
    )


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _marks(version: api.Version, volume: Row) -> Html:
    return html.join(
        [
            html.state(version.stage) if version.kind == "model" else version.kind,
            "the one that `production` gives" if version.version == volume.production else None,
            "latest" if version.version == volume.own else None,
            f"{version.erased_files:,} erased" if version.erased_files else None,
            "derived from an erased file" if version.stale else None,
        ],
        ", ",
    )


@router.get("/volumes")
def volumes_page(call: Caller, after: AfterText = "") -> bytes:
    found = volumes.list_volumes(call, after)
    rows = [
        (
            link(name := f"{volume.team}/{volume.name}", "volume", name=name),
            *(n and link(f"v{n}", "version", name=name, version=n) for n in (volume.latest, volume.production)),
            "shared" * volume.shared,
        )
        for volume in found.items
    ]
    listing = html.table(("volume", "latest", "production", ""), rows, "No volumes.")
    return html.document(call.team, "Volumes", listing, html.more(found.next, "volumes"))


@router.get("/volume")
def volume_page(call: Caller, name: VolumeName, after: AfterNumber = 0) -> bytes:
    with call.database.reading() as db:
        volume = call.volume(db, *owner_and_name(name))
        query = VERSIONS.where(SEALED, versions.c.volume_id == volume.id, versions.c.number < (after or 2**31 - 1))
        listed = db.execute(query.order_by(versions.c.number.desc()).limit(_VERSIONS + 1)).mappings()
        found = [api.Version(**row) for row in listed]
    rows = [
        (
            html.version_link(version),
            _marks(version, volume),
            f"{version.files:,}",
            f"{version.size_bytes:,}",
            html.moment(version.created),
            version.created_by,
            older and link(f"since v{older.version}", "diff", name=name, old=older.version, new=version.version),
        )
        for version, older in zip(found[:_VERSIONS], [*found[1:], None], strict=False)
    ]
    listing = html.table(("version", "is", "files", "bytes", "made", "by", "changes"), rows)
    last = str(found[-2].version) if len(found) > _VERSIONS else None
    return html.document(call.team, f"{volume.team}/{volume.name}", listing, html.more(last, "volume", name=name))


def _only_in(version: Row, other: Row, after: str) -> sa.Select[str, bool]:
    """The paths that another version lacks or has otherwise, each with whether it has the path."""
    theirs = files.alias("theirs")
    same_path = of_version(other, theirs) & (theirs.c.path == files.c.path)
    differs = theirs.c.digest.is_distinct_from(files.c.digest) | (theirs.c.executable != files.c.executable)
    query = sa.select(files.c.path, theirs.c.path.is_not(None)).outerjoin_from(files, theirs, same_path)
    query = query.where(of_version(version), files.c.path > after, differs)
    return query.order_by(files.c.path).limit(limits.PAGE + 1)


@router.get("/diff")
def diff_page(call: Caller, name: VolumeName, old: Number, new: Number, after: AfterText = "") -> bytes:
    with call.database.reading() as db:
        before, now = (call.readable(db, *owner_and_name(name), number) for number in (old, new))
        changes = sorted(
            {
                path: "changed" if in_both else word
                for word, one, other in (("removed", before, now), ("added", now, before))
                for path, in_both in db.execute(_only_in(one, other, after))
            }.items()
        )
    last = changes[limits.PAGE - 1][0] if len(changes) > limits.PAGE else None
    return html.document(
        call.team,
        f"{name}: from version {old} to {new}",
        tag("p", link("All versions", "volume", name=name)),
        html.table(("change", "file"), [(word, path) for path, word in changes[: limits.PAGE]], "They are the same."),
        html.more(last, "diff", name=name, old=old, new=new),
    )


def _of_model(db: sa.Connection, call: Caller, model: Row) -> list[Html]:
    reports = [
        (
            html.build_link(r.build.id),
            r.label,
            _pairs(r.build.metrics),
            (r.build.commit or "none")[:12],
            html.moment(r.build.finished),
        )
        for r in reports_on(db, call.team, model)
    ]
    entries = db.execute(audit.select().filter_by(volume_id=model.volume_id, version=model.number).order_by(audit.c.id))
    stages = [
        (
            html.moment(e.time),
            e.by,
            e.action,
            e.stage,
            "; ".join(filter(None, [e.detail.get("reason"), *e.detail.get("problems", ())])),
        )
        for e in entries
    ]
    return [
        tag("h2", "Reports"),
        html.table(("report", "task", "figures", "commit", "made"), reports),
        tag("h2", "Stages"),
        html.table(("when", "by", "what", "stage", "why"), stages, "It has not been promoted."),
    ]


@router.get("/version")
def version_page(call: Caller, name: VolumeName, version: Number) -> bytes:
    with call.database.reading() as db:
        volume, row = call.volume(db, *owner_and_name(name)), call.version(db, *owner_and_name(name), version)
        found, truncated = reach(db, call.team, row.id, "upstream", limits.GRAPH_BUILDS, limits.PAGE)
        graph = api.Graph(builds=load(db, found), truncated=truncated)
        sections = _of_model(db, call, row) if row.kind == "model" else []
    shown = api.Version(**row._mapping)

    def address(of: api.Build | api.Link) -> str:
        if isinstance(of, api.Build):
            return html.address("build", id=of.id)
        return html.address("version", name=of.volume, version=of.version)

    count = f"{'The nearest ' * truncated}{_counted(len(found), 'build')}, with this version at the top."
    return html.document(
        call.team,
        f"{shown.volume} version {version}",
        html.facts(
            volume=link(shown.volume, "volume", name=shown.volume),
            state=_marks(shown, volume),
            size=f"{_counted(shown.files, 'file')}, {_counted(shown.size_bytes, 'byte')}",
            made=f"{html.moment(shown.created)}, by {shown.created_by}",
            digest=shown.digest,
            metrics=html.mlflow_link("MLflow", call.team) if sections else None,
        ),
        *sections,
        tag("h2", "Lineage"),
        tag("p", count if found else "No build of your team made it."),
        tag("figure", Html(svg(graph, address, upwards=True))) if found else None,
    )


@router.get("/build")
def build_page(call: Caller, id: Number) -> bytes:
    build = builds.get_build(call, id)
    return html.document(
        call.team,
        f"Build {id}: {build.workflow}/{build.task}",
        html.facts(
            kind=build.kind + ", derived from an erased file" * build.stale,
            made=html.join(map(html.version_link, build.outputs), ", "),
            read=html.join(map(html.version_link, build.inputs), ", "),
            commit=build.commit or "none",
            image=build.image,
            parameters=_pairs(build.params),
            metrics=html.join([_pairs(build.metrics), html.mlflow_link("MLflow", call.team)], " ")
            if build.metrics
            else None,
            nodes=" ".join(build.nodes),
            started=html.moment(build.started),
            finished=html.moment(build.finished),
            by=build.created_by,
            reproduces=html.build_link(build.reproduces),
        ),
    )
