"""The backups' index, and Kubernetes' objects as a file. The lab tests them on the real etcd and PostgreSQL."""

import base64
import hashlib
import json

import pytest
from ansible_collections.rackwright.cluster.plugins.module_utils import objects
from sites import ROOT, cli_json, edited, plan_of, write_site

from rackwright.base.errors import UsageError
from rackwright.plan import make_plan
from rackwright.site import load_site
from rackwright.state import backups
from rackwright.state.store import StateError, open_store

PLAN = make_plan(load_site(ROOT / "inventory/lab"))
PARTS = ["kubernetes", "mlflow", "metadata"]


@pytest.fixture
def store(tmp_path):
    return open_store(str(tmp_path / "state"))


@pytest.fixture
def add(store, tmp_path):
    def add(backup, names=PARTS, keep=2):
        for name in names:
            (tmp_path / "part").write_text(f"{backup} {name}")
            backups.add(store, PLAN, backup, name, tmp_path / "part", keep)

    return add


def test_a_site_has_the_parts_that_it_manages(tmp_path):
    planes = ["mgmt01", "mgmt02", "mgmt03"]
    assert backups.holders(PLAN) == dict.fromkeys(PARTS, planes)
    assert backups.holders(plan_of(tmp_path / "small")) == {}


def test_each_part_keeps_its_newest_and_a_backup_before_a_restore_removes_none(store, add):
    add("a")
    add("b", ["kubernetes"])
    add("c", ["kubernetes"])
    add("d", ["kubernetes"], keep=None)
    kept = ["a.mlflow", "a.metadata", "b.kubernetes", "c.kubernetes", "d.kubernetes"]
    assert [f"{part.backup}.{part.name}" for part in backups.listed(store)] == kept
    assert [part.before_restore for part in backups.listed(store)] == [False] * 4 + [True]
    assert {file.name for file in (store.folder / "backups").iterdir()} == {*(f"{k}.age" for k in kept), "index.json"}


def test_an_upload_that_fails_is_not_listed_and_removes_nothing(store, add, monkeypatch):
    add("a", keep=1)
    before = sorted(store.folder.rglob("*")), backups.listed(store)

    def full(*_):
        raise OSError("No space left on device")

    monkeypatch.setattr("shutil.copyfileobj", full)
    with pytest.raises(StateError, match="No space left"):
        add("b", keep=1)
    assert (sorted(store.folder.rglob("*")), backups.listed(store)) == before


def test_parts_are_chosen_as_people_type_them_and_come_back_whole(store, add, tmp_path):
    add("a")
    assert [part.name for part in backups.choose(store, PLAN, "a", [""])] == PARTS
    (part,) = backups.choose(store, PLAN, " a", [" MLflow", "mlflow", ""])
    backups.fetch(store, part, tmp_path / "back")
    assert (tmp_path / "back").read_text() == "a mlflow"
    (store.folder / part.key).write_text("a mlflaw")
    with pytest.raises(StateError, match=r"a\.mlflow\.age .* is damaged"):
        backups.fetch(store, part, tmp_path / "back")


@pytest.mark.parametrize(
    ("backup", "names", "said"),
    [
        ("", [], "The newest are: a, b"),
        ("../a", [], "no backup '../a'"),
        ("a", ["mlflw"], "Did you mean 'mlflow'"),
        ("b", [], "b holds no mlflow. Take another, or set restore_parts=kubernetes"),
    ],
)
def test_a_wrong_choice_is_refused(store, add, backup, names, said):
    add("a")
    add("b", ["kubernetes"])
    with pytest.raises(UsageError, match=said):
        backups.choose(store, PLAN, backup, names)


def test_objects_of_another_kubernetes_are_refused_but_not_its_databases(store, add):
    add("a")
    version = PLAN.cluster.versions.kubernetes.encode()
    store.update(backups.INDEX, lambda index: index.replace(version, b"1.20.1"))
    with pytest.raises(UsageError, match=r"of Kubernetes 1\.20\.1"):
        backups.choose(store, PLAN, "a", [])
    assert len(backups.choose(store, PLAN, "a", ["mlflow"])) == 1


def test_a_backup_of_format_1_opens_and_is_replaced_by_its_encrypted_copy(store, tmp_path):
    entry = {"backup": "a", "name": "mlflow", "size_bytes": 5, "sha256": hashlib.sha256(b"clear").hexdigest()}
    entry |= {"kubernetes_version": "1.34.3", "before_restore": True}
    store.update(backups.INDEX, lambda _: json.dumps({"format": 1, "parts": [entry]}).encode())
    store.update("backups/a.mlflow", lambda _: b"clear")
    (clear,) = backups.choose(store, PLAN, "a", ["mlflow"])
    backups.fetch(store, clear, tmp_path / "back")
    assert ((tmp_path / "back").read_text(), clear.encrypted) == ("clear", False)

    (tmp_path / "part").write_text("encrypted")
    backups.replace_by_encrypted(store, clear, tmp_path / "part")
    (part,) = backups.listed(store)
    backups.fetch(store, part, tmp_path / "back")
    assert ((tmp_path / "back").read_text(), part.encrypted, part.before_restore) == ("encrypted", True, True)
    assert store.read("backups/a.mlflow") is None


def test_a_daily_backup_is_chosen_like_any_other_and_one_in_the_state_can_be_removed(store, add):
    add("a")
    daily = [backups.Part("b", "mlflow", 1, "", "", encrypted=True, path="/shared/b.mlflow.age")]
    assert backups.choose(store, PLAN, "b", ["mlflow"], daily) == daily
    with pytest.raises(UsageError, match="no backup 'b'"):
        backups.remove(store, "b")
    assert backups.of_metadata(store) == ["a"]
    backups.remove(store, "a")
    assert [file.name for file in (store.folder / "backups").iterdir()] == ["index.json"]


def test_the_command_lists_them_and_refuses_a_later_format(store, add, tmp_path, capsys):
    site = write_site(tmp_path / "site", edited("/nonexistent/state", str(store.folder)))
    add("a", ["mlflow"])
    status, said = cli_json(capsys, "backups", site)
    assert (status, [(part["backup"], part["size_bytes"]) for part in said["parts"]]) == (0, [("a", 8)])
    store.update(backups.INDEX, lambda _: b'{"format": 3}')
    status, said = cli_json(capsys, "backups", site)
    assert (status, "later release" in said["error"]) == (1, True)


@pytest.mark.parametrize(
    ("key", "lapsed"),
    [
        ("namespaces/user-2-red", True),
        ("pods/user-2-red/job", True),
        ("kueue.x-k8s.io/workloads/user-2-red/job", True),
        ("serviceaccounts/user-1-red/person-0123abcd-0", True),
        ("serviceaccounts/user-1-red/person-0123abcd-1", False),
        ("serviceaccounts/user-1-red/workflows", False),
        ("namespaces/user-1-red", False),
        ("configmaps/team-red/user-2-red", False),
        ("configmaps/namespaces/user-2-red", False),
        ("minions/gpu01", False),
    ],
)
def test_who_has_left_or_was_revoked_does_not_come_back(key, lapsed):
    assert objects.has_lapsed(f"/registry/{key}", {"user-1-red"}, {"person-0123abcd-1"}) is lapsed


def test_a_dump_is_of_one_revision_and_is_loaded_in_requests_that_etcd_takes(tmp_path, monkeypatch):
    def coded(data):
        return base64.b64encode(data).decode()

    sizes = [10] * 450 + [600_000] * 3
    held = [{"key": coded(b"/registry/a/%03d" % n), "value": coded(b"x" * size)} for n, size in enumerate(sizes)]
    event, revisions, writes = {"key": coded(b"/registry/events/e"), "value": "", "lease": "7"}, [], []

    def stand_in(path, **request):
        if path != "kv/range":
            return writes.append((path, request))
        revisions.append(request["revision"])
        rest = [e for e in (*held, event) if base64.b64decode(e["key"]) >= base64.b64decode(request["key"])]
        page = rest[: request["limit"]]
        return {"header": {"revision": str(40 + len(revisions))}, "kvs": page, "more": page != rest}

    monkeypatch.setattr(objects.etcd, "call", stand_in)
    with (tmp_path / "file").open("wb") as stream:
        objects.dump(stream)
    objects.load(tmp_path / "file", (), ())
    assert (revisions, writes[0][0]) == ([0, "41", "41"], "kv/deleterange")
    batches = [request["success"] for _, request in writes[1:]]
    assert [put["request_put"] for batch in batches for put in batch] == held
    assert all(len(batch) <= 128 and len(json.dumps(batch)) < 1.5 * 2**20 for batch in batches)
