"""A store and a database that commit 8d6c6a0 wrote. It ran a workflow, promoted its model, and stored new data."""

import json
from pathlib import Path

import pytest
import sqlalchemy as sa
import urllib3

from helpers import contents, fetched, folder
from rwmeta import Client, Engine, api
from rwmeta.service import rights, tokens
from rwmeta.service.backend import open_backend
from rwmeta.service.collect import Collected, collect
from rwmeta.service.database import Database, upgrade

WRITTEN = json.loads(Path(__file__).with_name("written-by-8d6c6a0.json").read_text())


def load(url):
    database = Database(url)
    with database.writing() as db:
        upgrade(db, "0002")
        for table, rows in WRITTEN["tables"].items():
            for row in rows:
                values = ", ".join(
                    "NULL" if value is None else "'{}'".format(str(value).replace("'", "''")) for value in row.values()
                )
                db.exec_driver_sql(f"INSERT INTO {table} VALUES ({values})")
            if "id" in rows[0] and db.dialect.name == "postgresql":
                db.execute(sa.text(f"SELECT setval('{table}_id_seq', {len(rows)})"))
    database.engine.dispose()


@pytest.fixture(params=["laptop", "cluster"])
def old(request, site, tmp_path):
    on_cluster = request.param == "cluster"
    url = request.getfixturevalue("new_database")() if on_cluster else f"sqlite:///{tmp_path}/old.db"
    load(url)
    backend = open_backend(
        url, request.getfixturevalue("new_bucket")() if on_cluster else str(folder(WRITTEN["store"]))
    )
    for name, text in WRITTEN["store"].items() if on_cluster else ():
        urllib3.request("PUT", backend.store.write_locations({name: len(text)})[0], body=text.encode())
    for right in ("thresholds", "production"):
        rights.change(
            backend.database, backend.store, "local", "test", api.RightChange(name="a", right=right, granted=True)
        )
    with site.on(backend), Client(site.service.url, tokens.add(backend.database, "local", "a"), retries=0) as client:
        yield client


def test_it_opens_whole_and_work_goes_on(old, site):
    assert collect(site.backend) == Collected()
    assert fetched(old, "data", 1) == {"a": b"first\n", "b": b"common\n"}
    assert contents(old.mount("data")) == {"a": b"second\n", "b": b"common\n"}
    assert [(build.task, build.params, build.metrics) for build in old.lineage("data", 1, "downstream").builds] == [
        ("train", {"rate": 0.5}, {}),
        ("score", {}, {"recall": 0.95}),
    ]
    assert [entry.action for entry in old.audit("model")] == ["thresholds", "promoted"] * 2
    assert (fetched(old, "model", "production"), list(old.runs())) == ({"weights": b"first\ncommon\n"}, [])
    old.demote("model", 1, "validated")
    assert [volume.production for volume in old.volumes()] == [None] * 3
    assert old.promote("model", 1, "production").stage == "production"

    assert [stale.task for stale in old.stale()] == ["train", "score"]
    assert Engine(old).reproduce(1).differences == []
    assert "earlier release" in Engine(old).rebuild()[0].reason
    assert (old.stale(), fetched(old, "model")) == ([], {"weights": b"second\ncommon\n"})
    assert [(run.name, run.state) for run in old.runs()] == [("rebuild", "succeeded"), ("reproduce 1", "succeeded")]
    assert old.promote("model", old.version("model").version, "validated").stage == "validated"
    erasure = old.erase("data", path="a", version=1, reason="asked", dry_run=False)
    assert [version.version for version in erasure.derived.versions] == [1, 2]
