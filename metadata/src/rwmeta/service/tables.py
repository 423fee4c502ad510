"""The schema. A change here needs a new file in migrations/versions."""

from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa


class Moment(sa.TypeDecorator[datetime]):
    """A time in UTC. SQLite keeps no zone."""

    impl = sa.DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


# Text that sorts by its bytes on both databases, as manifests and pages need.
TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
NO_END = 2**31 - 1
schema = sa.MetaData(
    naming_convention={
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "fk": "fk_%(table_name)s_%(column_0_N_name)s",
        "pk": "pk_%(table_name)s",
    }
)


def _required(name: str, kind: Any = TEXT, **options: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=False, **options)


def _id() -> sa.Column[int]:
    return sa.Column("id", sa.Integer, primary_key=True)


tokens = sa.Table(
    "tokens",
    schema,
    _required("sha256", primary_key=True),
    _required("team"),
    _required("name"),
    sa.UniqueConstraint("team", "name"),
)
volumes = sa.Table(
    "volumes",
    schema,
    _id(),
    _required("team"),
    _required("name"),
    _required("shared", sa.Boolean, default=False),
    sa.Column("keep", sa.Integer),
    _required("last_number", sa.Integer),
    sa.Column("latest", sa.Integer),  # A version's number. Null until one is the team's.
    sa.Column("production", sa.Integer),  # Of the versions in that stage, the one that was promoted last.
    sa.UniqueConstraint("team", "name"),
)
versions = sa.Table(
    "versions",
    schema,
    _id(),
    _required("volume_id", sa.ForeignKey("volumes.id")),
    _required("number", sa.Integer),
    _required("attempt", sa.Integer, default=1),
    sa.Column("digest", TEXT),  # Null until it is sealed.
    sa.Column("files", sa.BigInteger),
    sa.Column("size_bytes", sa.BigInteger),
    _required("kind", default="dataset"),
    _required("stage", default="experiment"),
    _required("created", Moment),
    _required("created_by"),
    sa.Column("held", Moment),  # When an upload or a task last said that it needs this version.
    _required("was_latest", sa.Boolean, server_default=sa.false()),  # The team's, at some time.
    _required("erased_files", sa.BigInteger, server_default="0"),  # `digest` and `files` are of those that remain.
    _required("stale", sa.Boolean, server_default=sa.false()),  # Its build is in `stale_builds`.
    sa.Column("listing", sa.Integer),  # With `step`, it selects the version's rows of `files`: see listings.py.
    _required("step", sa.Integer, server_default="0"),
    sa.Index(None, "listing", "step"),
    sa.UniqueConstraint("volume_id", "number"),
    sa.Index(None, "volume_id", "digest"),
)
blobs = sa.Table(
    "blobs",
    schema,
    _required("team", primary_key=True),
    _required("digest", primary_key=True),
    _required("size", sa.BigInteger),
    _required("stored", sa.Boolean),  # False while it is awaited, damaged or unused.
    sa.Column("unused_since", Moment),  # When collect first found no version that lists it. Null if it is stored.
)
files = sa.Table(
    "files",
    schema,
    _required("listing", sa.Integer, primary_key=True),
    _required("path", primary_key=True),
    _required("since", sa.Integer, primary_key=True, server_default="0"),  # The first step that has it.
    _required("until", sa.Integer, server_default=str(NO_END)),  # The first that has it no longer.
    _required("team"),
    _required("digest"),
    _required("size", sa.BigInteger),
    _required("executable", sa.Boolean),
    _required("attempt", sa.Integer),
    sa.ForeignKeyConstraint(["team", "digest"], ["blobs.team", "blobs.digest"]),
    sa.Index(None, "digest", "team"),
)
builds = sa.Table(
    "builds",
    schema,
    _id(),
    _required("team"),
    _required("uid", sa.Uuid),
    _required("workflow"),
    _required("task"),
    _required("kind"),
    sa.Column("key", TEXT, index=True),
    sa.Column("commit", TEXT),
    sa.Column("image", TEXT),
    _required("params", sa.JSON),
    _required("metrics", sa.JSON),
    _required("nodes", sa.JSON),
    _required("started", Moment),
    _required("finished", Moment),
    sa.Column("reproduces", sa.ForeignKey("builds.id")),
    _required("created_by"),
    sa.Column("recipe", sa.JSON),
    _required("packages", sa.JSON),
    sa.UniqueConstraint("team", "uid"),
    sa.Index(None, "team", "workflow", "id"),
)
inputs = sa.Table(
    "inputs",
    schema,
    _required("build_id", sa.ForeignKey("builds.id"), primary_key=True),
    _required("position", sa.Integer, primary_key=True),
    _required("version_id", sa.ForeignKey("versions.id")),
    _required("follows", sa.Boolean),
    sa.Index(None, "version_id", "build_id"),
)
outputs = sa.Table(
    "outputs",
    schema,
    _required("build_id", sa.ForeignKey("builds.id"), primary_key=True),
    _required("position", sa.Integer, primary_key=True),
    _required("version_id", sa.ForeignKey("versions.id"), unique=True),
)
tasks = sa.Table(
    "tasks",
    schema,
    _required("team", primary_key=True),
    _required("workflow", primary_key=True),
    _required("task", primary_key=True),
    _required("build_id", sa.ForeignKey("builds.id"), index=True),
    sa.Column("recipe", sa.JSON),
    sa.Column("definition", sa.JSON),  # The recipe of the team's newest run, which may have failed.
)
# The inputs that each task's current build follows. They are copied here so that `stale` need not search all builds'.
followed = sa.Table(
    "followed",
    schema,
    _required("team", primary_key=True),
    _required("workflow", primary_key=True),
    _required("task", primary_key=True),
    _required("position", sa.Integer, primary_key=True),
    _required("volume_id", sa.ForeignKey("volumes.id"), index=True),
    _required("number", sa.Integer),
    sa.ForeignKeyConstraint(
        ["team", "workflow", "task"], ["tasks.team", "tasks.workflow", "tasks.task"], ondelete="CASCADE"
    ),
)
# The inputs of each task's current build that ask for `version: production`.
followed_production = sa.Table(
    "followed_production",
    schema,
    *(_required(name, primary_key=True) for name in ("team", "workflow", "task")),
    _required("position", sa.Integer, primary_key=True),
    _required("version_id", sa.ForeignKey("versions.id")),
    sa.ForeignKeyConstraint(
        ["team", "workflow", "task"], ["tasks.team", "tasks.workflow", "tasks.task"], ondelete="CASCADE"
    ),
)
audit = sa.Table(
    "audit",
    schema,
    _id(),
    _required("volume_id", sa.ForeignKey("volumes.id"), index=True),
    _required("time", Moment),
    _required("by"),
    _required("action"),
    sa.Column("version", sa.Integer),
    _required("stage"),
    _required("detail", sa.JSON),
)
# One member's newest run of a task, and newest version of a volume, where that is not the team's.
experiments = sa.Table(
    "experiments",
    schema,
    *(_required(name, primary_key=True) for name in ("team", "workflow", "task", "by")),
    _required("build_id", sa.ForeignKey("builds.id")),
)
own_latest = sa.Table(
    "own_latest",
    schema,
    _required("volume_id", sa.ForeignKey("volumes.id"), primary_key=True),
    _required("by", primary_key=True),
    _required("number", sa.Integer),
)
rights = sa.Table(
    "rights",
    schema,
    _required("uid", sa.Uuid, primary_key=True),
    _required("team", index=True),
    *(_required(name) for name in ("name", "right", "by")),
    _required("granted", sa.Boolean),
    _required("time", Moment),
)
erasures = sa.Table(
    "erasures",
    schema,
    _required("uid", sa.Uuid, primary_key=True),
    *(_required(name) for name in ("team", "by", "reason", "volume")),
    _required("time", Moment),
    sa.Column("version", sa.Integer),
    sa.Column("path", TEXT),
    _required("last_build", sa.Integer),  # Later builds did not see its files.
)
erased_files = sa.Table(
    "erased_files",
    schema,
    _id(),
    _required("erasure", sa.ForeignKey("erasures.uid"), index=True),
    sa.Column("version_id", sa.ForeignKey("versions.id"), index=True),  # Null if no sealed version lists it.
    _required("path"),
    _required("digest", index=True),
    _required("size", sa.BigInteger),
    _required("gone", sa.Boolean),  # False if another version still holds the bytes.
)
# The builds that read an erased file, or anything derived from one.
stale_builds = sa.Table("stale_builds", schema, _required("build_id", sa.ForeignKey("builds.id"), primary_key=True))
# The names that collected versions gave to blobs which are still there, so that those can be erased by name.
former_files = sa.Table(
    "former_files",
    schema,
    _required("volume_id", sa.ForeignKey("volumes.id"), primary_key=True),
    _required("path", primary_key=True),
    _required("digest", primary_key=True),
    _required("team"),
    sa.ForeignKeyConstraint(["team", "digest"], ["blobs.team", "blobs.digest"], ondelete="CASCADE"),
    sa.Index(None, "digest", "team"),
)
runs = sa.Table(
    "runs",
    schema,
    _id(),
    _required("uid", sa.Uuid),
    *(_required(name) for name in ("team", "name", "created_by", "state")),
    _required("created", Moment),
    _required("seen", Moment),  # When its process last wrote.
    _required("cancelling", sa.Boolean, default=False),
    sa.Column("finished", Moment),
    sa.Column("job", TEXT),
    sa.Column("message", TEXT),
    sa.Column("mlflow", sa.JSON),
    sa.UniqueConstraint("team", "uid"),
    sa.Index(None, "team", "id"),
)


def _of_run(name: str, *columns: Any) -> sa.Table:
    run = _required("run_id", sa.ForeignKey("runs.id"), primary_key=True)
    return sa.Table(name, schema, run, _required("number", sa.Integer, primary_key=True), *columns)


def _step() -> list[sa.Column[Any]]:
    times = (sa.Column(name, Moment) for name in ("started", "finished"))
    return [_required("state"), sa.Column("build", sa.Integer), sa.Column("message", TEXT), *times]


run_tasks = _of_run("run_tasks", _required("workflow"), _required("task"), _required("needs", sa.JSON), *_step())
attempts = _of_run(
    "attempts",
    _required("task", sa.Integer),
    _required("part"),
    _required("key", index=True),
    _required("nodes", sa.JSON),
    _required("progress", sa.JSON),
    sa.Column("curves", sa.Integer),
    sa.Column("live_curves", TEXT),
    *_step(),
)
logs = _of_run(
    "logs",
    _required("attempt", sa.Integer),
    _required("start", sa.BigInteger),
    _required("text"),
    sa.Index(None, "run_id", "attempt", "start"),
)
