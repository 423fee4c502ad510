"""Runs with their tasks, attempts and logs; each model's production version, and the tasks that follow it."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def _table(name: str, key: list[str], required: dict[str, Any], optional: dict[str, Any], *more: Any) -> None:
    columns = (sa.Column(column, kind, nullable=column in optional) for column, kind in (required | optional).items())
    op.create_table(name, *columns, *more, sa.PrimaryKeyConstraint(*key, name=f"pk_{name}"))


def _of_run(table: str) -> sa.ForeignKeyConstraint:
    return sa.ForeignKeyConstraint(["run_id"], ["runs.id"], name=f"fk_{table}_run_id")


def upgrade() -> None:
    op.add_column("volumes", sa.Column("production", sa.Integer))
    op.execute(
        "UPDATE volumes SET production = (SELECT version FROM audit WHERE volume_id = volumes.id "
        "AND action = 'promoted' AND stage = 'production' ORDER BY audit.id DESC LIMIT 1)"
    )
    task, numbers = ["team", "workflow", "task"], {"run_id": sa.Integer, "number": sa.Integer}
    _table(
        "followed_production",
        [*task, "position"],
        dict.fromkeys(task, TEXT) | dict.fromkeys(("position", "version_id"), sa.Integer),
        {},
        sa.ForeignKeyConstraint(["version_id"], ["versions.id"], name="fk_followed_production_version_id"),
        sa.ForeignKeyConstraint(
            task,
            [f"tasks.{name}" for name in task],
            name="fk_followed_production_team_workflow_task",
            ondelete="CASCADE",
        ),
    )
    _table(
        "runs",
        ["id"],
        {"id": sa.Integer, "uid": sa.Uuid, "created": sa.DateTime, "seen": sa.DateTime, "cancelling": sa.Boolean}
        | dict.fromkeys(("team", "name", "created_by", "state"), TEXT),
        {"finished": sa.DateTime, "job": TEXT, "message": TEXT, "mlflow": sa.JSON},
        sa.UniqueConstraint("team", "uid", name="uq_runs_team_uid"),
    )
    ending = {"build": sa.Integer, "message": TEXT, "started": sa.DateTime, "finished": sa.DateTime}
    _table(
        "run_tasks",
        list(numbers),
        numbers | {"workflow": TEXT, "task": TEXT, "needs": sa.JSON, "state": TEXT},
        ending,
        _of_run("run_tasks"),
    )
    _table(
        "attempts",
        list(numbers),
        numbers | {"task": sa.Integer, "part": TEXT, "key": TEXT, "state": TEXT, "nodes": sa.JSON, "progress": sa.JSON},
        ending | {"curves": sa.Integer, "live_curves": TEXT},
        _of_run("attempts"),
    )
    _table(
        "logs",
        list(numbers),
        numbers | {"attempt": sa.Integer, "start": sa.BigInteger, "text": TEXT},
        {},
        _of_run("logs"),
    )
    for table, *columns in (("runs", "team", "id"), ("attempts", "key"), ("logs", "run_id", "attempt", "start")):
        op.create_index(f"ix_{table}_{'_'.join(columns)}", table, columns)
