"""The inputs that current builds follow, in a table of their own."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
TASK = ["team", "workflow", "task"]


def upgrade() -> None:
    op.create_table(
        "followed",
        *(sa.Column(name, TEXT, nullable=False) for name in TASK),
        *(sa.Column(name, sa.Integer(), nullable=False) for name in ("position", "volume_id", "number")),
        sa.ForeignKeyConstraint(["volume_id"], ["volumes.id"], name="fk_followed_volume_id"),
        sa.ForeignKeyConstraint(
            TASK, [f"tasks.{name}" for name in TASK], name="fk_followed_team_workflow_task", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint(*TASK, "position", name="pk_followed"),
    )
    op.create_index("ix_followed_volume_id", "followed", ["volume_id"])
    op.create_index("ix_tasks_build_id", "tasks", ["build_id"])
    op.execute(
        "INSERT INTO followed SELECT team, workflow, task, position, volume_id, number "
        "FROM tasks JOIN inputs USING (build_id) JOIN versions ON versions.id = version_id WHERE follows"
    )
