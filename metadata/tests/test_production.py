"""Inputs that ask for `version: production`, and demotion."""

import pytest

from helpers import Bench, as_schema, fetched, put, record
from rwmeta import Conflict, Forbidden, NotFound, TaskFailed, api


def release(client, data="data"):
    """Make a model, and promote it to production."""
    put(client, data, data)
    version = record(client, "train", [data], ["model"], kind="model", metrics={"m": 1}).outputs[0].version
    for stage in ("validated", "production"):
        client.set_thresholds("model", stage, api.Thresholds(at_least={"m": 1}))
        client.promote("model", version, stage)
    return version


def test_a_task_follows_production_through_promotion_and_rollback(either):
    red, bench = either.red, Bench(either.red)
    label = bench.task("label", "cp /model/file /out/file")
    label["inputs"] = [{"name": "model", "version": "production", "mount_path": "/model"}]
    tasks = label, bench.task("after", "true", ["label"])
    record(red, "train", [], ["model"], kind="model")
    with pytest.raises(NotFound, match="red/model has no version in production"):
        bench.run(*tasks, name="use")
    first = release(red)
    bench.run(*tasks, name="use")
    record(red, "train", ["data"], ["model"], kind="model")
    assert red.stale() == []

    second = release(red)
    assert [stale.reasons for stale in red.stale()] == [
        [f"model in production changed from version {first} to {second}"],
        ["label comes from use/label, which is stale"],
    ]
    bench.engine.rebuild()
    assert (fetched(red, "label"), red.stale()) == (fetched(red, "model", second), [])

    red.demote("model", second, "validated", "it misses bicycles")
    assert [outcome.reused for outcome in bench.engine.rebuild()] == [True, True]
    assert fetched(red, "label") == fetched(red, "model", "production") == fetched(red, "model", first)

    red.demote("model", first, "experiment")
    with pytest.raises(TaskFailed, match="promote a version of model to production"):
        bench.engine.rebuild()


def test_demotion_from_production_needs_the_right_and_is_audited(laptop):
    version, ben = release(laptop.red), laptop.member("ben")
    with pytest.raises(Forbidden, match="ben lacks the right 'production'"):
        ben.demote("model", version, "validated")
    assert ben.version("model", "production").version == version
    laptop.red.demote("model", version, "validated", "it misses bicycles")
    assert ben.demote("model", version, "experiment").stage == "experiment"
    with pytest.raises(Conflict, match="which is below production"):
        ben.demote("model", version, "production")
    entries = [(entry.by, entry.action, entry.detail["reason"]) for entry in list(ben.audit("model"))[-3:]]
    assert entries == [("ben", "refused", ""), ("red-ci", "demoted", "it misses bicycles"), ("ben", "demoted", "")]


def test_a_rollback_passes_over_a_model_that_was_derived_from_an_erased_file(laptop, rwmeta):
    first, _, _ = (release(laptop.red, data) for data in ("a", "b", "c"))
    laptop.red.erase("b", path="file", reason="asked", dry_run=False)
    assert f"Version {first} is in production." in rwmeta("demote --name model --version production --to validated")[1]


def test_the_migration_finds_the_version_that_was_promoted_last(either):
    _, second = release(either.red), release(either.red)
    as_schema(either.backend.database, "0005")
    either.backend.database.migrate()
    assert {volume.name: volume.production for volume in either.red.volumes()} == {"data": None, "model": second}
