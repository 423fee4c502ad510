"""Each member's experiments, rights, and erasures."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def _table(name: str, key: list[str], /, *more: Any, **required: Any) -> None:
    columns = (sa.Column(column, kind, nullable=False) for column, kind in required.items())
    op.create_table(name, *columns, *more, sa.PrimaryKeyConstraint(*key, name=f"pk_{name}"))


def _refers(table: str, column: str, target: str) -> sa.ForeignKeyConstraint:
    return sa.ForeignKeyConstraint([column], [target], name=f"fk_{table}_{column}")


def upgrade() -> None:
    op.add_column("versions", sa.Column("was_latest", sa.Boolean, nullable=False, server_default=sa.false()))
    op.add_column("versions", sa.Column("erased_files", sa.BigInteger, nullable=False, server_default="0"))
    op.add_column("versions", sa.Column("stale", sa.Boolean, nullable=False, server_default=sa.false()))
    op.execute(
        "UPDATE versions SET was_latest = TRUE WHERE digest IS NOT NULL AND ("
        "NOT EXISTS (SELECT 1 FROM outputs WHERE version_id = versions.id) "
        "OR number = (SELECT latest FROM volumes WHERE volumes.id = volume_id))"
    )
    names = ["team", "workflow", "task", "by"]
    made = _refers("experiments", "build_id", "builds.id")
    _table("experiments", names, made, **dict.fromkeys(names, TEXT), build_id=sa.Integer)
    volume = _refers("own_latest", "volume_id", "volumes.id")
    _table("own_latest", ["volume_id", "by"], volume, volume_id=sa.Integer, by=TEXT, number=sa.Integer)
    texts = dict.fromkeys(("team", "name", "right", "by"), TEXT)
    _table("rights", ["uid"], uid=sa.Uuid, **texts, granted=sa.Boolean, time=sa.DateTime)
    _table(
        "erasures",
        ["uid"],
        sa.Column("version", sa.Integer),
        sa.Column("path", TEXT),
        uid=sa.Uuid,
        **dict.fromkeys(("team", "by", "reason", "volume"), TEXT),
        time=sa.DateTime,
        last_build=sa.Integer,
    )
    _table(
        "erased_files",
        ["id"],
        sa.Column("version_id", sa.Integer),
        _refers("erased_files", "erasure", "erasures.uid"),
        _refers("erased_files", "version_id", "versions.id"),
        id=sa.Integer,
        erasure=sa.Uuid,
        path=TEXT,
        digest=TEXT,
        size=sa.BigInteger,
        gone=sa.Boolean,
    )
    _table("stale_builds", ["build_id"], _refers("stale_builds", "build_id", "builds.id"), build_id=sa.Integer)
    _table(
        "former_files",
        ["volume_id", "path", "digest"],
        _refers("former_files", "volume_id", "volumes.id"),
        sa.ForeignKeyConstraint(
            ["team", "digest"], ["blobs.team", "blobs.digest"], name="fk_former_files_team_digest", ondelete="CASCADE"
        ),
        volume_id=sa.Integer,
        **dict.fromkeys(("path", "digest", "team"), TEXT),
    )
    for table, *columns in (
        ("versions", "volume_id", "digest"),
        ("rights", "team"),
        ("erased_files", "erasure"),
        ("erased_files", "version_id"),
        ("erased_files", "digest"),
        ("former_files", "digest", "team"),
    ):
        op.create_index(f"ix_{table}_{'_'.join(columns)}", table, columns)
    for table in ("rights", "erasures"):
        if op.get_bind().dialect.name == "postgresql":
            verbs = "UPDATE OR DELETE OR TRUNCATE"
            op.execute(f"CREATE TRIGGER append_only BEFORE {verbs} ON {table} EXECUTE FUNCTION append_only()")
            continue
        for verb in ("update", "delete"):
            refusal = "BEGIN SELECT RAISE(ABORT, 'this table is append-only'); END"
            op.execute(f"CREATE TRIGGER {table}_no_{verb} BEFORE {verb} ON {table} {refusal}")
