"""Which host loads each part of a restore, and what the operator is told when none can."""

from types import SimpleNamespace

import pytest
from ansible_collections.rackwright.cluster.plugins.action import restore as action

from rackwright.base.errors import UsageError

PLANES = ["mgmt01", "mgmt02", "mgmt03"]


def host_for_mlflow(reached, primary):
    statuses = {name: {"primary": name == primary, "daily": []} for name in reached}
    return action._host(SimpleNamespace(name="mlflow", path=""), PLANES, statuses)


def test_a_database_is_loaded_on_the_primary():
    assert host_for_mlflow(PLANES, "mgmt02") == "mgmt02"


def test_a_limit_that_leaves_the_primary_out_is_named():
    with pytest.raises(UsageError, match="this run leaves out: mgmt02, mgmt03"):
        host_for_mlflow(["mgmt01"], "mgmt02")


def test_wiped_servers_need_a_converge_first():
    with pytest.raises(UsageError, match=r"there is none\. Run site\.yml --limit role_management first"):
        host_for_mlflow(PLANES, None)
