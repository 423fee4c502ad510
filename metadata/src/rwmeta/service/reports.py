"""Finds the report builds that evaluate a model. One may read the model, or what dataset tasks have made of it."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from rwmeta.service.calls import Row
from rwmeta.service.graph import readers
from rwmeta.service.tables import builds, followed, inputs, outputs, stale_builds, tasks, versions, volumes

_BETWEEN = 5  # The most dataset tasks between a model and its report.
_DEFINING = ("command", "args", "env", "params", "search", "foreach", "inputs", "evaluates")
_LATEST = versions.alias("latest")
_BUILDS = sa.select(
    *(column for column in builds.c if column.name != "packages"),
    builds.c.id.in_(sa.select(stale_builds.c.build_id)).label("stale"),
)
_Maker = Callable[[Row], Row | None]


def _is_meant(build: Row, read: Row) -> bool:
    return (build.recipe or {}).get("evaluates") in (None, read.name, f"{read.team}/{read.name}")


@dataclass(frozen=True)
class Report:
    steps: list[Row]  # Its own build, and then those between it and the model, such as one that predicts.
    inputs: list[Row]  # What they read, less what they made for each other.

    @property
    def build(self) -> Row:
        return self.steps[0]

    @property
    def label(self) -> str:
        return f"{self.build.workflow}/{self.build.task}"

    @property
    def models(self) -> list[Row]:
        return [row for row in self.inputs if row.kind == "model"]

    @property
    def subjects(self) -> set[tuple[int, str]]:
        """The models that its metrics may be about, by volume and digest."""
        models = [row for row in self.models if _is_meant(self.build, row)] or self.models
        # A model at a fixed or previous version is a baseline for one that is followed.
        return {(row.volume_id, row.digest) for row in [row for row in models if row.follows] or models}

    @property
    def method(self) -> list[Any]:
        """How it evaluates: its settings, its code and its fixed inputs."""
        settings = [[(step.recipe or {}).get(name) for name in ("command", "args", "env")] for step in self.steps]
        data = [row for row in self.inputs if row.kind != "model"]
        fixed = [row.digest for row in data if not row.follows]
        return [settings, [step.params for step in self.steps], fixed, [row.volume_id for row in data]]

    def outdated(self, current: "Report", trained_on: Collection[int]) -> str | None:
        """Say why it no longer counts. A split that the model was trained with belongs to it, even if it is old."""
        if not all(step.commit for step in self.steps):
            return "its code was not committed"
        if self.build.stale:
            return "it was derived from a file that has been erased"
        if self.method != current.method:
            return "its code or settings have changed since"
        for row in self.inputs:
            if row.follows and row.kind != "model" and row.volume_id not in trained_on and row.now != row.digest:
                return f"{row.name} has changed since"
        return None


def _inputs(db: sa.Connection, build: Row) -> list[Row]:
    is_latest = (_LATEST.c.volume_id == volumes.c.id) & (_LATEST.c.number == volumes.c.latest)
    latest = (_LATEST.c.digest.label("now"), _LATEST.c.id.label("latest_id"))
    query = sa.select(versions, inputs.c.follows, volumes.c.team, volumes.c.name, *latest)
    query = query.select_from(inputs.join(versions).join(volumes).outerjoin(_LATEST, is_latest))
    return list(db.execute(query.where(inputs.c.build_id == build.id).order_by(inputs.c.position)))


def _through(db: sa.Connection, build: Row, maker_of: _Maker, depth: int) -> Report:
    """Replace each input that was made from a model, at most ``depth`` builds earlier, with what it was made from."""
    found = Report([build], [])
    for row in _inputs(db, build):
        maker = maker_of(row) if depth and row.follows and row.kind == "dataset" and _is_meant(build, row) else None
        earlier = _through(db, maker, maker_of, depth - 1) if maker else Report([], [])
        found.steps.extend(earlier.steps if earlier.models else ())
        found.inputs.extend(earlier.inputs if earlier.models else [row])
    return found


def _read(db: sa.Connection, build: Row, maker_of: _Maker) -> Report:
    """A report is about the nearest models upstream."""
    tried = (_through(db, build, maker_of, depth) for depth in range(_BETWEEN + 1))
    return next((report for report in tried if report.models), Report([build], []))


def _maker(db: sa.Connection, team: str, version: int | None) -> Row | None:
    made = sa.select(outputs.c.build_id).filter_by(version_id=version)
    return db.execute(_BUILDS.where(builds.c.id.in_(made), builds.c.team == team)).first()


def reports_on(db: sa.Connection, team: str, model: Row) -> list[Report]:
    """Every report on a model's bytes, newest first."""
    own = _BUILDS.where(builds.c.team == team, builds.c.reproduces.is_(None))
    is_current = builds.c.id.in_(sa.select(tasks.c.build_id).filter_by(team=team))
    # Another model may have given the same predictions, so their maker is the one that started from this model.
    makers: dict[tuple[int, str], Row] = {}
    derived = [model.id]
    for _ in range(_BETWEEN):
        query = own.where(builds.c.id.in_(readers(derived)), builds.c.kind == "dataset")
        query = query.add_columns(outputs.c.version_id, versions.c.volume_id, versions.c.digest)
        query = query.join_from(builds, outputs).join(versions)
        for row in db.execute(query.order_by(is_current, builds.c.commit.is_not(None), builds.c.id)):
            makers[row.volume_id, row.digest] = row
        derived = [model.id, *(row.version_id for row in makers.values())]

    def maker_of(row: Row) -> Row | None:
        return makers.get((row.volume_id, row.digest)) or _maker(db, team, row.id)

    ran = own.where(builds.c.id.in_(readers(derived)), builds.c.kind == "report").order_by(builds.c.id.desc())
    found = (_read(db, build, maker_of) for build in db.execute(ran).all())
    return [report for report in found if (model.volume_id, model.digest) in report.subjects]


def evaluators(db: sa.Connection, team: str, model: Row, named: Collection[tuple[str, str]]) -> list[Report]:
    """The current builds of the report tasks that are ``named``, or that follow the model's volume."""
    task, reached = sa.tuple_(tasks.c.workflow, tasks.c.task), {model.volume_id}

    def following() -> sa.Select[int]:
        read = sa.select(followed.c.workflow, followed.c.task).filter_by(team=team)
        followers = task.in_(read.where(followed.c.volume_id.in_(reached)))
        return sa.select(tasks.c.build_id).filter_by(team=team).where(followers | task.in_(named))

    for _ in range(_BETWEEN):
        made = sa.select(versions.c.volume_id).join(outputs).where(outputs.c.build_id.in_(following()))
        reached |= set(db.scalars(made.where(versions.c.kind == "dataset")))
    query = _BUILDS.where(builds.c.id.in_(following()), builds.c.kind == "report").order_by(builds.c.id)
    return [_read(db, build, lambda row: _maker(db, team, row.latest_id)) for build in db.execute(query).all()]


def redefined(db: sa.Connection, report: Report) -> str | None:
    """The step of a current report whose committed code or settings have changed, and have not succeeded since."""

    def defining(recipe: dict[str, Any] | None) -> list[Any]:
        code = (recipe or {}).get("stored_code")
        return [code.get("digest") if isinstance(code, dict) else None, *map((recipe or {}).get, _DEFINING)]

    for step in report.steps:
        row = db.execute(tasks.select().filter_by(team=step.team, workflow=step.workflow, task=step.task)).first()
        if row and row.definition and defining(row.definition) != defining(row.recipe):
            return f"{step.workflow}/{step.task}"
    return None
