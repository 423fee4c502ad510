"""When a daily backup is due and which are kept. The lab tests them with the real age, etcd and PostgreSQL."""

import json

import pytest
from ansible_collections.rackwright.cluster.plugins.module_utils import backups
from ansible_collections.rackwright.cluster.plugins.module_utils import daily_backups as daily
from evidence import SITE, healthy
from sites import SHEET, edited, plan_of

from rackwright.acceptance.checks import CHECKS
from rackwright.acceptance.checks.check import Status
from rackwright.site.layers import LAYERS

PARTS, HOUR, NOW = ["kubernetes", "mlflow", "metadata"], 3600, 10**9


@pytest.mark.parametrize(
    ("hours", "is_primary", "due"),
    [
        ([23, 23, 23], True, []),
        ([24, 24, 24], True, PARTS),
        ([1, 1, 30], True, PARTS),
        ([None] * 3, True, PARTS),
        ([24, 24, 24], False, []),
        ([None] * 3, False, []),
        ([25, 25, 25], False, ["kubernetes"]),
        ([24], False, ["kubernetes"]),
    ],
)
def test_the_primary_saves_all_parts_once_a_day_and_another_node_only_what_stays_undone(hours, is_primary, due):
    times = {part: NOW - age * HOUR if age else 0 for part, age in zip(PARTS, hours, strict=False)}
    assert daily.due(times, is_primary, NOW) == due


def test_retries_on_one_day_push_no_other_day_out_and_a_cut_off_file_goes(tmp_path):
    names = [f"2026-01-0{day}-0{hour}0000Z" for day, hour in ((1, 0), (2, 0), (3, 0), (4, 0), (4, 1), (4, 2))]
    for name in names:
        for part in ("mlflow", "metadata"):
            (tmp_path / f"{name}.{part}.age").touch()
            (tmp_path / f"{name}.{part}.json").write_text(json.dumps({"backup": name, "name": part}))
    (tmp_path / "2026-01-03-120000Z.mlflow.age").touch()
    daily.expire(tmp_path, "mlflow", 3)
    kept = [names[1], names[2], names[5]]
    assert (daily.names(tmp_path, "mlflow"), daily.names(tmp_path, "metadata")) == (kept, names)
    assert len(list(tmp_path.glob("*.mlflow.*"))) == 6


def test_nothing_is_written_under_a_file_system_that_is_not_mounted(tmp_path):
    assert daily.run({"mount": str(tmp_path)}) == [f"{tmp_path} is not mounted"]
    assert list(tmp_path.iterdir()) == []


def test_files_are_kept_back_to_the_oldest_backup_in_either_place(monkeypatch):
    old, new = "2026-01-01T00:00:00+00:00", "2026-02-01T00:00:00+00:00"
    monkeypatch.setattr(backups, "_settings", lambda: {"rackwright.oldest_state": old, "rwmeta.oldest_backup": old})
    assert backups.retention_changes("state", ["2026-03-01-000000Z", "2026-01-01-000000Z"]) == []
    assert backups.retention_changes("daily", ["2026-02-01-000000Z"]) == [
        f"ALTER ROLE metadata SET rackwright.oldest_daily = '{new}'"
    ]
    assert f"SET rwmeta.oldest_backup = '{new}'" in backups.retention_changes("state", ["2026-02-01-000000Z"])[0]
    assert backups.retention_changes("state", [])[0] == "ALTER ROLE metadata RESET rwmeta.oldest_backup"


@pytest.mark.parametrize(
    ("ages", "said"),
    [
        ({"kubernetes": 1, "mlflow": 27.5, "metadata": 1}, "mlflow is 27.5 hours old"),
        ({"mlflow": 1}, "no daily backup of"),
    ],
)
def test_a_late_backup_fails_validation(tmp_path, ages, said):
    plan = plan_of(tmp_path, SITE, SHEET)
    evidence = healthy(plan)
    for host in plan.managed("backups"):
        evidence[f"recovery/{host.name}"]["backups"]["age_hours"] = ages
    result = CHECKS["backups"].run(plan, evidence, "mgmt2")
    assert (result.status, result.code, said in result.message) == (Status.FAIL, "backups.late", True)


def test_a_site_that_builds_nothing_needs_no_management_node_for_its_backups(tmp_path):
    layers = ", ".join(f"{name}: external" for name in LAYERS if name not in ("backups", "monitoring", "repair"))
    text = edited("role: management", "role: gpu", "groups:", f"layers: {{{layers}}}\ngroups:")
    assert plan_of(tmp_path, text[: text.index("storage:\n")]).managed("backups") == []


@pytest.mark.parametrize(
    ("parts", "is_primary", "has_slurm", "wanted"),
    [
        (["slurm"], False, True, ["slurm"]),
        (["slurm"], False, False, []),
        (["mlflow", "slurm"], True, False, ["mlflow"]),
        (["mlflow", "slurm"], True, True, ["mlflow", "slurm"]),
    ],
)
def test_only_the_node_of_slurms_database_saves_it(parts, is_primary, has_slurm, wanted):
    assert daily.due(dict.fromkeys(parts, 0), is_primary, daily.DAY_S, has_slurm) == wanted
    assert daily.due(dict.fromkeys(parts, 1), is_primary, daily.DAY_S, has_slurm) == []
