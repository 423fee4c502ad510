"""Makes a pytest test of each part of each check, at a cost that a site of 1,000 nodes can bear.

pytest's parametrized functions and fixtures would cost such a site more than all its checks.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pytest

from rackwright.acceptance.checks import CHECKS
from rackwright.acceptance.checks.check import Check, Result, Status
from rackwright.acceptance.run import Run


@dataclass(frozen=True)
class Definition:
    """A function that is marked with a check, and that takes each of its results."""

    function: Callable[[Result], None]
    check: Check
    run: Run
    marks: list[pytest.Mark]
    place: tuple[str, int | None]


class PartTest(pytest.Item):
    definition: Definition
    part: str

    @cached_property
    def result(self) -> Result:
        return self.definition.run.judge(self.definition.check, self.part)

    @property
    def location(self) -> tuple[str, int | None, str]:  # type: ignore[override]
        return (*self.definition.place, self.name)

    def reportinfo(self) -> tuple[Path, int | None, str]:
        return self.path, self.definition.place[1], self.name

    def setup(self) -> None:
        """A check that could not run is an error in pytest's terms too, and one that does not apply is skipped."""
        if self.result.status is Status.ERROR:
            pytest.fail(str(self.result), pytrace=False)
        if self.result.status is Status.NOT_APPLICABLE:
            pytest.skip(str(self.result))

    def runtest(self) -> None:
        self.definition.function(self.result)

    def passes(self) -> bool:
        with suppress(Exception):  # pytest then meets it again, and reports it.
            if self.result.status is Status.PASS:
                self.runtest()
                return True
        return False


def tests_of(function: pytest.Function, check: str, run: Run) -> Iterator[PartTest]:
    definition = Definition(function.obj, CHECKS[check], run, function.own_markers, function.location[:2])
    assert function.parent
    for part in definition.check.parts(run.plan):
        test = PartTest.from_parent(function.parent, name=f"{function.name}[{part}]")
        test.definition, test.part, test.own_markers = definition, part, definition.marks
        yield test


def report_passes(session: pytest.Session) -> None:
    """Judge every part, and leave to pytest's own loop only the tests that did not pass."""
    hook, waiting, others = session.config.hook, session.items[::-1], []
    session.items.clear()
    while waiting:  # Each test that has passed makes room for its report.
        if not (isinstance(test := waiting.pop(), PartTest) and test.passes()):
            others.append(test)
            continue
        name, location = test.nodeid, test.location
        del test.keywords  # It refers to the test, which would then wait for the garbage collector.
        hook.pytest_runtest_logstart(nodeid=name, location=location)
        hook.pytest_runtest_logreport(report=pytest.TestReport(name, location, {}, "passed", None, "call"))
        hook.pytest_runtest_logfinish(nodeid=name, location=location)
    session.items[:] = others
