import gc
import json
from xml.etree import ElementTree

import pytest
import sqlalchemy as sa
from openlineage.client import event_v2, facet_v2
from openlineage.client.serde import Serde

from helpers import as_schema, new_build, put, record
from rwmeta import Engine, NotFound, TaskFailed, api
from rwmeta.export.openlineage import PRODUCER, events
from rwmeta.export.picture import svg


def stack(client):
    """Detection, then prediction, then planning, each in a workflow of its own, and one task apart."""
    for name in ("logs", "maps"):
        put(client, name, "1")
    record(client, "train", ["logs"], ["detector"], workflow="detection", kind="model")
    record(client, "train", ["detector", "maps"], ["predictor"], workflow="prediction", kind="model")
    record(client, "train", ["predictor", "detector"], ["planner"], workflow="a-planning", kind="model")
    record(client, "tile", ["maps"], ["tiles"], workflow="mapping")


def workflows(items):
    return [item.workflow for item in items]


def test_lineage_goes_both_ways_to_a_depth_and_a_limit(either):
    stack(red := either.red)
    assert workflows(red.lineage("planner").builds) == ["detection", "prediction", "a-planning"]
    assert workflows(red.lineage("maps", 1, "downstream").builds) == ["prediction", "a-planning", "mapping"]
    assert workflows(red.lineage("maps", 1, "downstream", depth=1).builds) == ["prediction", "mapping"]
    assert [red.lineage("planner", limit=limit).truncated for limit in (1, 2, 3)] == [True, True, False]
    assert workflows(red.builds(model="detector", dataset="maps")) == ["prediction"]
    first = red.lineage("detector").builds[0]
    assert (first.commit, first.nodes, first.created_by) == ("a" * 40, ["gpu01"], "red-ci")


def test_a_graph_spells_its_builds_as_the_validated_list_does(either):
    stack(either.red)
    graph = either.http("GET", "/volumes/red/maps/versions/1/lineage/downstream").json()
    listed = either.http("GET", "/builds").json()["items"]
    expected = sorted((build for build in listed if build["workflow"] != "detection"), key=lambda build: build["id"])
    assert len(expected) == 3
    assert json.dumps(graph, sort_keys=True) == json.dumps({"builds": expected, "truncated": False}, sort_keys=True)


@pytest.mark.parametrize("collecting", [False, True])
def test_the_client_leaves_pythons_collector_as_it_was(laptop, collecting):
    stack(laptop.red)
    (gc.enable if collecting else gc.disable)()
    try:
        assert (len(laptop.red.lineage("maps", 1, "downstream").builds), gc.isenabled()) == (3, collecting)
    finally:
        gc.enable()


def test_stale_says_why_through_any_depth_and_in_order(either):
    stack(red := either.red)
    put(red, "logs", "1")
    assert red.stale() == []
    put(red, "logs", "2")
    assert workflows(red._connection.each(api.Stale, "/stale", limit=2)) == ["detection", "prediction", "a-planning"]
    assert [stale.reasons for stale in red.stale()[:2]] == [
        ["logs changed from version 1 to 3"],
        ["detector comes from detection/train, which is stale"],
    ]
    with pytest.raises(TaskFailed, match="detection/train was recorded with no recipe"):
        Engine(red).rebuild()


def test_stale_goes_by_each_tasks_current_build(either):
    stack(red := either.red)
    put(red, "logs", "2")
    record(red, "train", ["maps"], ["predictor"], workflow="prediction", kind="model")
    assert workflows(red.stale()) == ["detection", "a-planning"]
    assert either.http("PUT", "/workflows/detection", {"tasks": []}).status == 200
    assert [stale.reasons for stale in red.stale()] == [["predictor changed from version 1 to 2"]]


def test_a_database_of_the_first_schema_gives_the_same_stale_tasks(either):
    stack(red := either.red)
    fixed = new_build(red, "fixed", [], [])
    red.record(fixed.model_copy(update={"inputs": [api.Use(volume="logs", version=1, follows=False)]}))
    put(red, "logs", "2")
    before = red.stale()
    as_schema(either.backend.database, "0001")
    either.backend.database.migrate()
    assert (red.stale(), workflows(before)) == (before, ["detection", "prediction", "a-planning"])


def test_tasks_that_feed_each_other_are_named(laptop):
    put(laptop.red, "x", "1")
    record(laptop.red, "one", ["x"], ["y"])
    record(laptop.red, "two", ["y"], ["x"])
    assert [(stale.blocked, "feed each other: w/" in stale.reasons[-1]) for stale in laptop.red.stale()] == [
        (True, True)
    ] * 2


def test_a_build_is_recorded_once_and_whole_or_not_at_all(either):
    put(red := either.red, "data", "1")
    new = new_build(red, "train", ["data"], ["one", "two"])
    broken = new.model_copy(update={"outputs": [new.outputs[0], new.outputs[1].model_copy(update={"version": 9})]})
    with pytest.raises(NotFound):
        red.record(broken)
    assert ([volume.name for volume in red.volumes()], list(red.builds())) == (["data"], [])
    assert [red.record(new)] == [red.record(new)] == list(red.builds())


@pytest.mark.parametrize("statement", ["UPDATE builds SET task = 'x'", "DELETE FROM inputs", "DELETE FROM outputs"])
def test_the_database_itself_refuses_to_rewrite_lineage(either, statement):
    put(either.red, "data", "1")
    record(either.red, "train", ["data"], ["model"])
    with pytest.raises(sa.exc.DBAPIError, match="append-only"), either.backend.database.writing() as db:
        db.execute(sa.text(statement))


def test_the_picture_has_every_node_and_edge_below_its_sources(laptop):
    stack(laptop.red)
    picture = ElementTree.fromstring(svg(laptop.red.lineage("planner")))
    heights = {text.text: int(text.attrib["y"]) for text in picture.findall("{*}text")}
    chain = ["red/logs v1", "detection/train #1", "red/detector v1", "prediction/train #2", "red/planner v1"]
    assert sorted(chain, key=heights.__getitem__) == chain
    assert (len(heights), len(picture.findall("{*}path"))) == (8, 8)


def test_the_export_is_what_openlineages_own_client_writes(laptop):
    put(laptop.red, "logs", "1")
    build = record(laptop.red, "train", ["logs"], ["model"], params={"rate": 0.1})
    start, complete = events(build, "red")
    facets = {"version": facet_v2.dataset_version_dataset.DatasetVersionDatasetFacet("1", producer=PRODUCER)}
    theirs = event_v2.RunEvent(
        eventType=event_v2.RunState.COMPLETE,
        eventTime=build.finished.isoformat(),
        producer=PRODUCER,
        run=event_v2.Run(runId=str(build.uid)),
        job=event_v2.Job(namespace="rwmeta://red", name="w.train"),
        inputs=[event_v2.InputDataset(namespace="rwmeta://red", name="logs", facets={**facets})],
        outputs=[event_v2.OutputDataset(namespace="rwmeta://red", name="model", facets={**facets})],
    )

    def filled(event):
        return json.loads(json.dumps(event), object_hook=lambda fields: {k: v for k, v in fields.items() if v})

    assert start["eventType"] == "START"
    assert complete["run"].pop("facets")["rwmeta_pins"]["params"] == {"rate": 0.1}
    assert filled(complete) == filled(Serde.to_dict(theirs))


def test_models_are_compared_on_one_dataset_over_time(laptop):
    red = laptop.red
    put(red, "test-set", "1")
    for model, accuracy in (("tree", 0.7), ("net", 0.8), ("net", 0.9)):
        record(red, "train", [], [model], kind="model", params={"depth": 3}, metrics={"loss": 1})
        record(red, "score", [model, "test-set"], [], kind="report", metrics={"accuracy": accuracy})
        put(red, "test-set", str(accuracy))
    frame = red.frame(dataset="test-set")[["model", "model_version", "datasets.test-set", "metrics.accuracy"]]
    assert frame.to_numpy().tolist() == [["tree", 1, 1, 0.7], ["net", 1, 2, 0.8], ["net", 2, 3, 0.9]]
    assert red.frame(model="tree")["params.depth"].count() == 1
    assert (len(red.frame(workflow="w")), len(red.frame(workflow="none"))) == (6, 0)
