"""pytest validation/ --site SITE: collect evidence once, judge it one part at a time, and write the reports."""

import argparse
import json
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pytest

from rackwright.acceptance import levels, report
from rackwright.acceptance.checks import CHECKS
from rackwright.acceptance.checks.check import SITE, Evidence, Result, Status
from rackwright.acceptance.checks.monitoring import cleared
from rackwright.acceptance.collect import collect, folder
from rackwright.acceptance.collect.scope import Scope, parse_nodes
from rackwright.acceptance.report import changes, coverage, page
from rackwright.adapters.remote import Remote
from rackwright.adapters.scheduler import scheduler_of
from rackwright.base.errors import RackwrightError
from rackwright.plan import Plan, make_plan, recabling
from rackwright.site import InvalidSiteError, Site, load_site
from rackwright.state import accepted


@dataclass
class Run:
    site: Site
    plan: Plan
    scope: Scope
    level: str
    reports: Path
    evidence: Evidence = field(default_factory=dict)
    results: list[Result] = field(default_factory=list)
    summary: list[str] = field(default_factory=list)


RUN = pytest.StashKey[Run]()


def pytest_addoption(parser: pytest.Parser, pluginmanager: pytest.PytestPluginManager) -> None:
    if config := pluginmanager.get_plugin("pytestconfig"):
        _clear_before_parsing(config.invocation_params.args)
    group = parser.getgroup("rackwright")
    group.addoption("--site", metavar="SITE", help="the site's folder")
    group.addoption("--level", choices=levels.LEVELS, help="default: standard, or that of --evidence")
    group.addoption("--nodes", metavar="NAMES", help="only these, such as gpu03,gpu[10-12], with a few partners")
    group.addoption("--busy-too", action="store_true", help="put load on nodes that run jobs as well")
    group.addoption("--report-dir", metavar="DIR", type=Path, help="default: reports/SITE-TIME")
    group.addoption("--evidence", metavar="DIR", type=Path, help="judge an earlier run's evidence, and touch no host")


def _clear(reports: Path) -> None:
    """However this run ends, an earlier one's verdict must not be taken for its own."""
    for name in ("report.json", "report.html", "junit.xml"):
        (reports / name).unlink(missing_ok=True)


def _clear_before_parsing(arguments: Sequence[str]) -> None:
    """Clear --report-dir now, since a usage error ends pytest before it calls pytest_configure."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--report-dir", type=Path, nargs="?")
    reports = parser.parse_known_args(arguments)[0].report_dir
    if reports and {"-h", "--help", "--version", "--co", "--collect-only", "--collectonly"}.isdisjoint(arguments):
        with suppress(OSError):  # pytest_configure reports it.
            _clear(reports)


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "check(name): the check whose results this test holds to a pass")
    if config.option.help:
        return
    if config.option.report_dir and not config.option.collectonly:
        try:
            _clear(config.option.report_dir)
        except OSError as error:
            pytest.exit(f"cannot write to {config.option.report_dir}: {error}", returncode=2)
    if not config.option.site:
        pytest.exit("give the site's folder with --site", returncode=2)
    saved = config.option.evidence and folder.level_of(config.option.evidence)
    if saved and saved not in levels.LEVELS:
        pytest.exit(f"{config.option.evidence} is of the level {saved!r}, which this release lacks", returncode=2)
    level = config.option.level or saved or "standard"
    try:
        site = levels.adjusted(load_site(config.option.site), level)
    except InvalidSiteError as error:
        pytest.exit(f"the site has problems:\n{error}", returncode=2)
    plan = make_plan(site)
    try:
        scope = Scope(parse_nodes(plan, config.option.nodes), config.option.busy_too)
    except RackwrightError as error:
        pytest.exit(str(error), returncode=2)
    reports = config.option.report_dir or Path("reports", f"{site.cluster.name}-{time.strftime('%Y%m%d-%H%M%S')}")
    config.stash[RUN] = Run(site, plan, scope, level, reports.resolve())
    if not (config.option.xmlpath or config.option.collectonly):
        config.option.xmlpath = str(reports / "junit.xml")
    if config.option.tbstyle == "auto":  # The summary says what is wrong. A traceback would only hide it.
        config.option.tbstyle = "no"


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if marker := metafunc.definition.get_closest_marker("check"):
        check = CHECKS[marker.args[0]]
        parts = check.parts(metafunc.config.stash[RUN].plan)
        metafunc.parametrize("result", [(check, part) for part in parts], ids=parts, indirect=True)


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    def runs(item: pytest.Item) -> bool:
        if not (spec := getattr(item, "callspec", None)):
            return True
        run, (check, part) = config.stash[RUN], spec.params["result"]
        return levels.runs(check, run.level) and run.scope.has(run.plan, check, part)

    config.hook.pytest_deselected(items=[item for item in items if not runs(item)])
    items[:] = filter(runs, items)


@pytest.hookimpl(tryfirst=True)
def pytest_runtestloop(session: pytest.Session) -> None:
    """Collect what the selected tests need, and no more."""
    config, run = session.config, session.config.stash[RUN]
    if config.option.collectonly or not session.items:
        return
    chosen = [spec.params["result"] for item in session.items if (spec := getattr(item, "callspec", None))]
    probes = {probe for check, part in chosen if part != SITE for probe in check.probes}
    source = config.option.evidence or run.reports / "evidence"
    try:
        if not config.option.evidence:
            collect(run.site, run.plan, probes, source, config.get_terminal_writer().line, run.scope, run.level)
            folder.save(source, {"accepted": accepted.read(run.plan.cluster.state_url)})
        run.evidence = folder.load(source, run.plan.cluster.name)
    except (RackwrightError, OSError) as error:
        pytest.exit(str(error), returncode=2)


@pytest.fixture
def result(request: pytest.FixtureRequest) -> Result:
    """A check that could not run is an error in pytest's terms too, and one that does not apply is skipped."""
    run, (check, part) = request.config.stash[RUN], request.param
    outcome: Result = check.run(run.plan, run.evidence, part)
    run.results.append(outcome)
    if outcome.status is Status.ERROR:
        pytest.fail(str(outcome), pytrace=False)
    if outcome.status is Status.NOT_APPLICABLE:
        pytest.skip(str(outcome))
    return outcome


def _report(run: Run, is_broken: bool) -> dict[str, Any]:
    omitted = coverage.of_run(run.plan, run.level, run.results, run.evidence)
    return report.build(run.results, run.evidence, omitted, is_broken) | {"level": run.level, "nodes": run.scope.nodes}


@pytest.fixture(scope="session", autouse=True)
def _verdict_in_junit(request: pytest.FixtureRequest, record_testsuite_property: Callable[..., None]) -> Iterator[None]:
    yield
    built = _report(request.config.stash[RUN], is_broken=bool(request.session.testsfailed))
    for name in ("verdict", "level"):
        record_testsuite_property(name, built[name])
    for entry in built["left_out"]:
        record_testsuite_property("left_out", coverage.describe(entry))


def _return_nodes(run: Run) -> None:
    if run.level == "quick":  # Many faults of a GPU show only under load.
        return
    required = coverage.required(run.plan, run.level)
    if nodes := cleared(run.evidence, required, run.results):
        try:
            scheduler_of(run.plan, Remote(run.plan.site)).mark_validated(nodes)
            run.summary.insert(-1, f"Cordoned for a fault, and now to return: {', '.join(nodes)}")
        except RackwrightError as error:
            run.summary.insert(-1, f"Still cordoned: {', '.join(nodes)}. Monitoring was not told: {error}")
    if nodes := cleared(run.evidence, required, run.results, "arriving"):
        try:
            scheduler_of(run.plan, Remote(run.plan.site)).admit(nodes)
            run.summary.insert(-1, f"New, and now open to jobs: {', '.join(nodes)}")
        except RackwrightError as error:
            run.summary.insert(-1, f"New, and still cordoned: {', '.join(nodes)}: {error}")


def pytest_sessionfinish(session: pytest.Session) -> None:
    run, options = session.config.stash[RUN], session.config.option
    if not run.results:
        return
    # A run that was stopped, or in which a check crashed, accepts nothing.
    built = _report(run, is_broken=session.exitstatus != pytest.ExitCode.OK)
    built["changes"] = (last := run.evidence.get("accepted")) and changes.since(last, built)
    run.reports.mkdir(parents=True, exist_ok=True)
    (run.reports / "report.json").write_text(json.dumps(built, indent=1))
    (run.reports / "report.html").write_text(page.html(built, run.plan), encoding="utf-8")
    run.summary = [*report.text(built), f"Report: {run.reports / 'report.html'}"]
    if built["verdict"] == "accepted" and run.level != "quick" and not options.evidence:
        try:
            cables = recabling.as_stored(run.plan.wiring)
            accepted.write(run.plan.cluster.state_url, changes.digest(built) | {"cables": cables})
        except RackwrightError as error:
            run.summary.append(f"The next run cannot be compared with this one: {error}")
    if built["ok"] and not options.evidence:
        _return_nodes(run)
    if not built["ok"] and session.exitstatus == pytest.ExitCode.OK:
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


def pytest_unconfigure(config: pytest.Config) -> None:
    """Remove the JUnit file of a run that judged nothing. A CI server would show its 0 failures as a success."""
    run, junit = config.stash.get(RUN, None), config.option.xmlpath
    if run and junit and not run.results and Path(junit).is_file():
        Path(junit).unlink()


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_terminal_summary(terminalreporter: pytest.TerminalReporter) -> Generator[None, None, None]:
    yield
    if lines := terminalreporter.config.stash[RUN].summary:
        terminalreporter.section("Rackwright")
        for line in lines:
            terminalreporter.line(line)
