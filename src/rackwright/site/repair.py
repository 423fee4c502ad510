"""How long the repair service waits. The docstrings here become the help text that editors show."""

from typing import Annotated

from pydantic import Field

from rackwright.site.fields import Section


class Repair(Section):
    wait_days: Annotated[float, Field(gt=0, le=365)] = 7
    """How long the jobs on a faulty node are waited for. A person is then told. The jobs go on."""
    boot_minutes: Annotated[int, Field(ge=1, le=240)] = 20
    """How long a node may take to answer after a reboot or a power cycle."""
    test_idle_nodes: bool = True
    """Whether each GPU node is tested once a week, while it has no job."""
