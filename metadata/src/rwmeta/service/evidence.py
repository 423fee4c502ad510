"""The figures by which a model is judged: those of its current reports, and training's own where there is none."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

import sqlalchemy as sa

from rwmeta.service.calls import Row
from rwmeta.service.graph import readers
from rwmeta.service.provenance import Provenance
from rwmeta.service.tables import builds, followed, inputs, stale_builds, tasks, versions, volumes

_LATEST = versions.alias("latest")
_BUILDS = sa.select(
    *(column for column in builds.c if column.name != "packages"),
    builds.c.id.in_(sa.select(stale_builds.c.build_id)).label("stale"),
)


@dataclass
class Evidence:
    figures: dict[str, list[tuple[float, str]]] = field(default_factory=lambda: defaultdict(list))  # With the source.
    problems: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class _Report:
    build: Row
    inputs: list[Row]

    @classmethod
    def read(cls, db: sa.Connection, build: Row) -> "_Report":
        is_latest = (_LATEST.c.volume_id == volumes.c.id) & (_LATEST.c.number == volumes.c.latest)
        query = sa.select(versions, inputs.c.follows, volumes.c.team, volumes.c.name, _LATEST.c.digest.label("now"))
        query = query.select_from(inputs.join(versions).join(volumes).outerjoin(_LATEST, is_latest))
        return cls(build, list(db.execute(query.where(inputs.c.build_id == build.id).order_by(inputs.c.position))))

    @property
    def label(self) -> str:
        return f"{self.build.workflow}/{self.build.task}"

    @property
    def subjects(self) -> set[tuple[int, str]]:
        """The models that its metrics may be about, by volume and digest."""
        models = [row for row in self.inputs if row.kind == "model"]
        if named := (self.build.recipe or {}).get("evaluates"):
            models = [row for row in models if named in (row.name, f"{row.team}/{row.name}")]
        # A model at a fixed or previous version is a baseline for one that is followed.
        return {(row.volume_id, row.digest) for row in [row for row in models if row.follows] or models}

    @property
    def method(self) -> list[Any]:
        """How it evaluates: its settings, its code and its fixed inputs."""
        settings = [(self.build.recipe or {}).get(name) for name in ("command", "args", "env")]
        fixed = [row.digest for row in self.inputs if not row.follows and row.kind != "model"]
        return [*settings, self.build.params, fixed, [row.volume_id for row in self.inputs if row.kind != "model"]]

    def outdated(self, current: "_Report", trained_on: Collection[int]) -> str | None:
        """Say why it no longer counts. A split that the model was trained with belongs to it, even if it is old."""
        if not self.build.commit:
            return "its code was not committed"
        if self.build.stale:
            return "it was derived from a file that has been erased"
        if self.method != current.method:
            return "its code or settings have changed since"
        for row in self.inputs:
            if row.follows and row.kind != "model" and row.volume_id not in trained_on and row.now != row.digest:
                return f"{row.name} has changed since"
        return None


def _evaluators(db: sa.Connection, team: str, model: Row, named: Collection[tuple[str, str]]) -> list[_Report]:
    """The current builds of the report tasks that are ``named``, or that follow the model's volume."""
    following = sa.select(followed.c.workflow, followed.c.task).filter_by(team=team, volume_id=model.volume_id)
    task = sa.tuple_(tasks.c.workflow, tasks.c.task)
    current = sa.select(tasks.c.build_id).filter_by(team=team).where(task.in_(following) | task.in_(named))
    query = _BUILDS.where(builds.c.id.in_(current), builds.c.kind == "report").order_by(builds.c.id)
    return [_Report.read(db, build) for build in db.execute(query).all()]


def _announced(db: sa.Connection, team: str, maker: Row) -> set[str]:
    """The report tasks that the model's workflow has for it. One may never have succeeded."""
    recipe = db.scalar(sa.select(tasks.c.recipe).filter_by(team=team, workflow=maker.workflow, task=maker.task))
    names = (recipe or {}).get("reports")
    return set(map(str, names)) if isinstance(names, list) else set()


def gather(db: sa.Connection, team: str, model: Row, provenance: Provenance, wanted: Collection[str]) -> Evidence:
    """Find the figures for the metrics that are ``wanted``."""
    found, this = Evidence(), (model.volume_id, model.digest)
    query = _BUILDS.where(builds.c.id.in_(readers([model.id])), builds.c.team == team, builds.c.kind == "report")
    ran = db.execute(query.where(builds.c.reproduces.is_(None)).order_by(builds.c.id.desc())).all()
    reports = [report for report in (_Report.read(db, build) for build in ran) if this in report.subjects]
    counted: set[str] = set()  # The metrics that have a figure which is surely this model's.
    evaluated = {name for report in reports if len(report.subjects) == 1 for name in report.build.metrics}

    maker = provenance.maker
    announced = {(maker.workflow, task) for task in _announced(db, team, maker)} if maker else set()
    named = announced | {(report.build.workflow, report.build.task) for report in reports}
    for current in _evaluators(db, team, model, named):
        announced.discard((current.build.workflow, current.build.task))
        own = [report for report in reports if report.label == current.label]
        own.sort(key=lambda report: report.build.id != current.build.id)
        report = next((report for report in own if not report.outdated(current, provenance.volumes)), None)
        if report:
            source, clear = f"build {report.build.id} ({report.label})", len(report.subjects) == 1
            # A report on several models may be about another, so it can speak only against this one.
            source += "" if clear else ", which reads several models: say in `evaluates` which one it is about"
            for name in report.build.metrics.keys() & set(wanted):
                found.figures[name].append((float(report.build.metrics[name]), source))
                counted |= {name} if clear else set()
        elif current.build.metrics.keys() & set(wanted) and (own or model.volume_id in dict(current.subjects)):
            cause = own[0].outdated(current, provenance.volumes) if own else "it has not run on this version"
            found.problems.append(f"{current.label} must evaluate it, since {cause}")
    found.problems += [f"{'/'.join(task)} must evaluate it, and has never succeeded" for task in sorted(announced)]

    for name in sorted(set(wanted) - counted):
        if name in evaluated:
            found.problems.append(f"no current report from committed code gives its {name}")
        elif maker and name in maker.metrics:
            found.figures[name].append((float(maker.metrics[name]), f"build {maker.id}, which made it"))
        else:
            doubts = "".join(f", except {source}" for _, source in found.figures[name][:1])
            found.problems.append(f"no build reports its {name}{doubts}")
    return found
