"""At the level burn-in: no node fails while its GPUs, its rails and the shared file system are loaded together."""

import pytest

from rackwright.acceptance.checks.check import Status


@pytest.mark.check("burn-in")
def test_node_holds_up_under_all_loads_together(result):
    assert result.status is Status.PASS, str(result)
