"""The check that compares the adapter names of pods with their node's."""

import pytest
from evidence import SITE, healthy
from sites import SHEET, plan_of

from rackwright.acceptance.checks import CHECKS
from rackwright.acceptance.checks.check import Status
from rackwright.acceptance.checks.pod_adapters import nccl_takes


@pytest.mark.parametrize(
    ("setting", "taken"),
    [
        ("", ["mlx5_1", "mlx5_10", "ibp24s0"]),
        ("mlx5_1", ["mlx5_1", "mlx5_10"]),
        ("=mlx5_1:1,mlx5_10:2", ["mlx5_1"]),
        ("^=mlx5_1", ["mlx5_10", "ibp24s0"]),
        ("^mlx5", ["ibp24s0"]),
    ],
)
def test_the_setting_is_read_as_nccl_reads_it(setting, taken):
    assert [name for name in ("mlx5_1", "mlx5_10", "ibp24s0") if nccl_takes(setting, name, 1)] == taken


def lose_the_first_rail(facts):
    facts["hcas"]["mlx5_0"] = None
    facts["rdma_ports"][0] |= {"pci": "0000:29:00.0"}


@pytest.mark.parametrize(
    ("change", "status", "says"),
    [
        (lambda facts: None, Status.PASS, "its 8 compute ports"),
        (lambda facts: facts.pop("rdma_ports"), Status.PASS, "its 8 compute ports"),
        (
            lambda facts: facts["hcas"]["mlx5_0"].update(device="ibp24s0"),
            Status.FAIL,
            "compute ports: ibp24s0 at 0000:18",
        ),
        (lose_the_first_rail, Status.FAIL, "not for training: mlx5_0 at 0000:29:00.0"),
        (lambda facts: facts.update(hcas=dict.fromkeys(facts["hcas"])), Status.ERROR, "none of its compute adapters"),
        (lambda facts: facts.pop("hcas"), Status.ERROR, "cannot read hcas"),
        (
            lambda facts: facts["failed"].update(rdma_ports=f"{facts.pop('rdma_ports')}"),
            Status.ERROR,
            "read rdma_ports",
        ),
    ],
)
def test_pods_names_are_compared_with_the_nodes(tmp_path, change, status, says):
    plan = plan_of(tmp_path, SITE, SHEET)
    evidence = healthy(plan)
    change(evidence["facts/gpu01"])
    result = CHECKS["pod-adapters"].run(plan, evidence, "gpu01")
    assert result.status is status
    assert says in result.message
