"""The figures by which a model is judged: those of its current reports, and training's own where there is none."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field

import sqlalchemy as sa

from rwmeta.service.calls import Row
from rwmeta.service.provenance import Provenance
from rwmeta.service.reports import Report, evaluators, redefined, reports_on
from rwmeta.service.tables import tasks

Figures = dict[str, list[tuple[float, str]]]
"""Each metric's values, with their sources."""


@dataclass
class Evidence:
    figures: Figures = field(default_factory=lambda: defaultdict(list))
    retired: Figures = field(default_factory=lambda: defaultdict(list))  # From tasks that the team no longer has.
    problems: list[str] = field(default_factory=list)


def _announced(db: sa.Connection, team: str, maker: Row) -> set[str]:
    """The report tasks that the model's workflow has for it. One may never have succeeded."""
    task = db.execute(tasks.select().filter_by(team=team, workflow=maker.workflow, task=maker.task)).first()
    names = ((task and (task.definition or task.recipe)) or {}).get("reports")
    return set(map(str, names)) if isinstance(names, list) else set()


def _add(figures: Figures, report: Report, wanted: Collection[str]) -> None:
    source = f"build {report.build.id} ({report.label})"
    if len(report.subjects) > 1:
        source += ", which reads several models: say in `evaluates` which one it is about"
    for name in report.build.metrics.keys() & set(wanted):
        figures[name].append((float(report.build.metrics[name]), source))


def gather(db: sa.Connection, team: str, model: Row, provenance: Provenance, wanted: Collection[str]) -> Evidence:
    """Find the figures for the metrics that are ``wanted``."""
    found, reports = Evidence(), reports_on(db, team, model)
    counted: set[str] = set()  # The metrics that have a figure which is surely this model's.
    evaluated = {name for report in reports if len(report.subjects) == 1 for name in report.build.metrics}
    retired = {report.label: report for report in reversed(reports) if report.build.commit}

    maker = provenance.maker
    announced = {(maker.workflow, task) for task in _announced(db, team, maker)} if maker else set()
    named = announced | {(report.build.workflow, report.build.task) for report in reports}
    for current in evaluators(db, team, model, named):
        announced.discard((current.build.workflow, current.build.task))
        retired.pop(current.label, None)
        own = [report for report in reports if report.label == current.label]
        own.sort(key=lambda report: report.build.id != current.build.id)
        report = next((report for report in own if not report.outdated(current, provenance.volumes)), None)
        applies = current.build.metrics.keys() & set(wanted) and (own or model.volume_id in dict(current.subjects))
        if applies and (step := redefined(db, current)):
            found.problems.append(f"{current.label} must evaluate it, since {step} has changed and not succeeded since")
        elif report:
            _add(found.figures, report, wanted)
            # A report on several models may be about another, so it can speak only against this one.
            counted |= report.build.metrics.keys() if len(report.subjects) == 1 else set()
        elif applies:
            cause = own[0].outdated(current, provenance.volumes) if own else "it has not run on this version"
            found.problems.append(f"{current.label} must evaluate it, since {cause}")
    found.problems += [f"{'/'.join(task)} must evaluate it, and has never succeeded" for task in sorted(announced)]
    for report in retired.values():
        _add(found.retired, report, wanted)

    for name in sorted(set(wanted) - counted):
        if name in evaluated:
            found.problems.append(f"no current report from committed code gives its {name}")
        elif maker and name in maker.metrics:
            found.figures[name].append((float(maker.metrics[name]), f"build {maker.id}, which made it"))
        else:
            doubts = "".join(f", except {source}" for _, source in found.figures[name][:1])
            found.problems.append(f"no build reports its {name}{doubts}")
    return found
