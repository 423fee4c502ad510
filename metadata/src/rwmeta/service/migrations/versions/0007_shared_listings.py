"""A version can share the rows of its files with the versions before it."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.add_column("versions", sa.Column("listing", sa.Integer))
    op.add_column("versions", sa.Column("step", sa.Integer, nullable=False, server_default="0"))
    op.execute("UPDATE versions SET listing = id")
    op.create_index("ix_versions_listing_step", "versions", ["listing", "step"])
    with op.batch_alter_table("files") as files:
        files.drop_constraint("fk_files_version_id", type_="foreignkey")
        files.drop_constraint("pk_files", type_="primary")
        files.add_column(sa.Column("since", sa.Integer, nullable=False, server_default="0"))
        files.add_column(sa.Column("until", sa.Integer, nullable=False, server_default=str(2**31 - 1)))
        files.create_primary_key("pk_files", ["version_id", "path", "since"])
    op.alter_column("files", "version_id", new_column_name="listing")
