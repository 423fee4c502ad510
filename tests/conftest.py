"""Makes it plain when the tests that read real hardware's output cannot run."""

import os

import pytest
from sites import CAPTURES

pytest.register_assert_rewrite("repair_cases", "repair_tools", "training_tools")

MISSING = f"{CAPTURES} is missing, so nothing was tested against the output of real hardware"


def pytest_runtest_setup(item):
    if item.get_closest_marker("captures") and not CAPTURES.is_dir():
        if os.environ.get("CI") and not os.environ.get("RACKWRIGHT_NO_CAPTURES"):
            pytest.fail(f"{MISSING}. Set RACKWRIGHT_NO_CAPTURES=1 to go without it.", pytrace=False)
        pytest.skip(MISSING)


def pytest_terminal_summary(terminalreporter):
    if skipped := [report for report in terminalreporter.stats.get("skipped", ()) if MISSING in str(report.longrepr)]:
        terminalreporter.section(f"{len(skipped)} TESTS DID NOT RUN", red=True, bold=True)
        terminalreporter.line(MISSING)
