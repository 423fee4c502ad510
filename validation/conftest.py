"""pytest validation/ --site SITE: collect evidence once, judge it one part at a time, and write the reports."""

import argparse
import gc
from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, get_args

import pytest
from _pytest.junitxml import LogXML, xml_key

from rackwright.acceptance import folder, levels, report, suite
from rackwright.acceptance.checks.check import SITE
from rackwright.acceptance.checks.monitoring import cleared
from rackwright.acceptance.collect import bug_reports
from rackwright.acceptance.collect.burn_in import BrokenOffError
from rackwright.acceptance.report import changes, coverage
from rackwright.acceptance.request import Request, from_options
from rackwright.acceptance.run import Run, clear
from rackwright.adapters.remote import Remote
from rackwright.adapters.scheduler import scheduler_of
from rackwright.base.errors import RackwrightError
from rackwright.plan import recabling
from rackwright.site import InvalidSiteError
from rackwright.site.acceptance import LauncherName
from rackwright.state import accepted

REQUEST, SUMMARY = pytest.StashKey[Request](), pytest.StashKey[list[str]]()


def pytest_addoption(parser: pytest.Parser, pluginmanager: pytest.PytestPluginManager) -> None:
    if config := pluginmanager.get_plugin("pytestconfig"):
        _clear_before_parsing(config.invocation_params.args)
    group = parser.getgroup("rackwright")
    group.addoption("--site", metavar="SITE", help="the site's folder")
    group.addoption("--level", choices=levels.LEVELS, help="default: standard, or that of --evidence")
    group.addoption("--nodes", metavar="NAMES", help="only these, such as gpu03,gpu[10-12], with a few partners")
    group.addoption("--busy-too", action="store_true", help="put load on nodes that run jobs as well")
    group.addoption(
        "--wait", metavar="MINUTES", type=float, default=0, help="reserve busy nodes, and wait for their jobs"
    )
    group.addoption("--launcher", type=str.lower, choices=get_args(LauncherName), help="default: each node's scheduler")
    group.addoption("--hours", type=float, help="how long a burn-in runs all loads together")
    group.addoption("--completes", metavar="RUN", type=Path, help="after repairs: the report folder of the earlier run")
    group.addoption("--report-dir", metavar="DIR", type=Path, help="default: reports/SITE-TIME")
    group.addoption("--evidence", metavar="DIR", type=Path, help="judge an earlier run's evidence, and touch no host")


def _clear_before_parsing(arguments: Sequence[str]) -> None:
    """Clear --report-dir now, since a usage error ends pytest before it calls pytest_configure."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    for option in ("--report-dir", "--completes", "--evidence"):
        parser.add_argument(option, type=Path, nargs="?")
    given = parser.parse_known_args(arguments)[0]
    if given.report_dir and {"-h", "--help", "--version", "--co", "--collect-only", "--collectonly"}.isdisjoint(
        arguments
    ):
        with suppress(OSError):  # pytest_configure reports it.
            clear(given.report_dir, given.completes, given.evidence)


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "check(name): the check whose results this test holds to a pass")
    if config.option.help:
        return
    gc.set_threshold(200_000)  # Nearly all that a run makes lives to its end.
    if config.option.report_dir and not config.option.collectonly:
        try:
            clear(config.option.report_dir, config.option.completes, config.option.evidence)
        except OSError as error:
            pytest.exit(f"cannot write to {config.option.report_dir}: {error}", returncode=2)
    if not config.option.site:
        pytest.exit("give the site's folder with --site", returncode=2)
    try:
        config.stash[REQUEST] = asked = from_options(config.option)
    except InvalidSiteError as error:
        pytest.exit(f"the site has problems:\n{error}", returncode=2)
    except RackwrightError as error:
        pytest.exit(str(error), returncode=2)
    if not (config.option.xmlpath or config.option.collectonly):
        config.option.xmlpath = str(asked.run.reports / "junit.xml")
    if config.option.tbstyle == "auto":  # The summary says what is wrong. A traceback would only hide it.
        config.option.tbstyle = "no"


@pytest.hookimpl(wrapper=True)
def pytest_pycollect_makeitem(collector: pytest.Collector) -> Generator[None, Any, Any]:
    made = yield
    function = made[0] if isinstance(made, list) and made else None
    if isinstance(function, pytest.Function) and (marker := function.get_closest_marker("check")):
        return list(suite.tests_of(function, marker.args[0], collector.config.stash[REQUEST].run))
    return made


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    def runs(item: pytest.Item) -> bool:
        if not isinstance(item, suite.PartTest):
            return True
        asked, check = config.stash[REQUEST], item.definition.check
        return levels.runs(check, asked.run.level) and asked.scope.has(asked.run.plan, check, item.part)

    config.hook.pytest_deselected(items=[item for item in items if not runs(item)])
    items[:] = filter(runs, items)


@pytest.hookimpl(tryfirst=True)
def pytest_runtestloop(session: pytest.Session) -> None:
    """Collect what the selected tests need, and no more."""
    config, asked = session.config, session.config.stash[REQUEST]
    run, say = asked.run, config.get_terminal_writer().line
    resumption = f"To resume it, run the same command with --report-dir {run.reports}"
    if run.level == "burn-in" and not (config.option.evidence or folder.is_cut_off_burn_in(run.source)):
        say(f"{levels.forecast(run.plan)}\nIt may be cut off. {resumption}")
    if config.option.collectonly or session.testsfailed or not session.items:
        return
    chosen = (item for item in session.items if isinstance(item, suite.PartTest) and item.part != SITE)
    try:
        if not config.option.evidence:
            asked.collect({probe for test in chosen for probe in test.definition.check.probes}, _flushed(config))
        run.evidence = folder.load(run.source, run.plan.cluster.name)
    except BrokenOffError as error:
        pytest.exit(f"{error}. {resumption}", returncode=2)
    except (RackwrightError, OSError) as error:
        pytest.exit(str(error), returncode=2)
    suite.report_passes(session)


def _flushed(config: pytest.Config) -> Callable[[str], None]:
    """Progress must show at once in a log file too."""
    return lambda line: config.get_terminal_writer().write(f"{line}\n", flush=True)


def _verdict_in_junit(junit: LogXML, built: dict[str, Any]) -> None:
    for name in ("verdict", "level"):
        junit.add_global_property(name, built[name])
    for entry in built["left_out"]:
        junit.add_global_property("left_out", coverage.describe(entry))


def _return_nodes(run: Run, summary: list[str]) -> None:
    if run.level == "quick":  # Many faults of a GPU show only under load.
        return
    required = coverage.required(run.plan, run.level)
    if nodes := cleared(run.evidence, required, run.results):
        try:
            scheduler_of(run.plan, Remote(run.plan.site)).mark_validated(nodes)
            summary.insert(-1, f"Cordoned for a fault, and now to return: {', '.join(nodes)}")
        except RackwrightError as error:
            summary.insert(-1, f"Still cordoned: {', '.join(nodes)}. Monitoring was not told: {error}")
    if nodes := cleared(run.evidence, required, run.results, "arriving"):
        try:
            scheduler_of(run.plan, Remote(run.plan.site)).admit(nodes)
            summary.insert(-1, f"New, and now open to jobs: {', '.join(nodes)}")
        except RackwrightError as error:
            summary.insert(-1, f"New, and still cordoned: {', '.join(nodes)}: {error}")


def _attach_bug_reports(run: Run, built: dict[str, Any], config: pytest.Config) -> None:
    if run.level != "quick" and not config.option.evidence:  # It may disturb a job.
        with suppress(RackwrightError):  # The packet then has none.
            bug_reports.collect(run.plan, built["findings"], run.source, _flushed(config))


@pytest.hookimpl(tryfirst=True)
def pytest_sessionfinish(session: pytest.Session) -> None:
    run, options = session.config.stash[REQUEST].run, session.config.option
    if not run.results:
        return
    built = run.report(is_broken=session.exitstatus != pytest.ExitCode.OK)
    _verdict_in_junit(session.config.stash[xml_key], built)
    _attach_bug_reports(run, built, session.config)
    run.write(built)
    session.config.stash[SUMMARY] = summary = [*report.text(built), f"Report: {run.reports / 'report.html'}"]
    if built["verdict"] == "accepted" and run.level != "quick" and not options.evidence:
        try:
            cables = recabling.as_stored(run.plan.wiring)
            accepted.write(run.plan.cluster.state_url, changes.digest(built) | {"cables": cables})
        except RackwrightError as error:
            summary.append(f"The next run cannot be compared with this one: {error}")
    if built["ok"] and not options.evidence:
        _return_nodes(run, summary)
    if not built["ok"] and session.exitstatus == pytest.ExitCode.OK:
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


def pytest_unconfigure(config: pytest.Config) -> None:
    """Remove the JUnit file of a run that judged nothing. A CI server would show its 0 failures as a success."""
    gc.freeze()  # Otherwise pytest and Python search all that is left for garbage, several times.
    asked, junit = config.stash.get(REQUEST, None), config.option.xmlpath
    if asked and junit and not asked.run.results and Path(junit).is_file():
        Path(junit).unlink()


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_terminal_summary(terminalreporter: pytest.TerminalReporter) -> Generator[None, None, None]:
    yield
    if lines := terminalreporter.config.stash.get(SUMMARY, None):
        terminalreporter.section("Rackwright")
        for line in lines:
            terminalreporter.line(line)
