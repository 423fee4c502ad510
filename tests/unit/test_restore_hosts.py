"""Which host loads each part of a restore, and what the operator is told when none can."""

import importlib.util
from types import SimpleNamespace

import pytest
from sites import ROOT

from rackwright.base.errors import UsageError

spec = importlib.util.spec_from_file_location("restore_action", ROOT / "plugins/action/rackwright_restore.py")
action = importlib.util.module_from_spec(spec)
spec.loader.exec_module(action)
PLANES = ["mgmt01", "mgmt02", "mgmt03"]


def host_for_mlflow(reached, primary):
    surveys = {name: {"primary": name == primary, "daily": []} for name in reached}
    return action._host(SimpleNamespace(name="mlflow", path=""), PLANES, surveys)


def test_a_database_is_loaded_on_the_primary():
    assert host_for_mlflow(PLANES, "mgmt02") == "mgmt02"


def test_a_limit_that_leaves_the_primary_out_is_named():
    with pytest.raises(UsageError, match="this run leaves out: mgmt02, mgmt03"):
        host_for_mlflow(["mgmt01"], "mgmt02")


def test_wiped_servers_need_a_converge_first():
    with pytest.raises(UsageError, match=r"there is none\. Run site\.yml --limit role_management first"):
        host_for_mlflow(PLANES, None)
