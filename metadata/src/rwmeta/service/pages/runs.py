"""The pages of runs: their list, one run as a graph, and an attempt's log."""

from rwmeta import api
from rwmeta.errors import NotFound
from rwmeta.export.picture import Box, draw
from rwmeta.fields import Number, duration
from rwmeta.service import runs
from rwmeta.service.calls import AfterNumber, Caller
from rwmeta.service.pages import html
from rwmeta.service.pages.html import Html, link, tag
from rwmeta.service.routes import PAGES, Router

router = Router("pages", PAGES)
_RUNS = 100  # On a page.


@router.get("/")
def runs_page(call: Caller, after: AfterNumber = 0) -> bytes:
    found = runs.list_runs(call, after=after, limit=_RUNS)
    rows = [
        (
            link(f"run {run.id}", "run", id=run.id),
            run.name,
            html.state(run.state),
            run.created_by,
            html.moment(run.created),
            duration(run.created, run.finished),
        )
        for run in found.items
    ]
    listing = html.table(("run", "of", "state", "by", "started", "took"), rows, "No runs.")
    return html.document(call.team, "Runs", listing, html.more(found.next, ""))


def _outcome(step: api.Step) -> tuple[object, ...]:
    return html.state(step.state), html.build_link(step.build), duration(step.started, step.finished), step.message


@router.get("/run")
def run_page(call: Caller, id: Number, after: AfterNumber = 0) -> bytes:
    run, attempts = runs.get_run(call, id), runs.list_attempts(call, id, after)
    boxes = {
        task.number: Box(f"{task.task}: {task.state}", task.state, task.needs, f"#task-{task.number}")
        for task in run.tasks
    }
    tasks = [
        (tag("span", f"{task.workflow}/{task.task}", id=f"task-{task.number}"), *_outcome(task)) for task in run.tasks
    ]
    tried = [
        (
            link(f"log {attempt.number}", "log", run=id, attempt=attempt.number),
            f"{run.tasks[attempt.task - 1].task} {attempt.part}",
            " ".join(attempt.nodes),
            *_outcome(attempt),
        )
        for attempt in attempts.items
        if attempt.state != "reused"
    ]
    experiments = (html.mlflow_link(f"{name} in MLflow", call.team, number) for name, number in run.mlflow.items())
    outcome = ("state", "build", "took", "note")
    return html.document(
        call.team,
        f"Run {run.id}: {run.name}",
        html.facts(
            state=html.state(run.state),
            by=run.created_by,
            started=html.moment(run.created),
            took=duration(run.created, run.finished),
            job=run.job,
            failure=run.message,
            metrics=html.join(experiments, ", "),
        ),
        tag("figure", Html(draw(boxes))),
        tag("h2", "Tasks"),
        html.table(("task", *outcome), tasks),
        tag("h2", "Attempts"),
        html.table(("attempt", "of", "nodes", *outcome), tried),
        html.more(attempts.next, "run", id=id),
    )


@router.get("/log")
def log_page(call: Caller, run: Number, attempt: Number) -> bytes:
    found = runs.list_attempts(call, run, after=attempt - 1, limit=1).items
    if not found or found[0].number != attempt:
        raise NotFound(f"run {run} has no attempt {attempt}")
    logs: list[api.Log] = []
    while page := runs.list_logs(call, run, attempt, logs[-1].number if logs else 0, 1000).items:
        logs += page
    ends = [0, *(log.start + len(log.text) for log in logs)]
    text = (
        f"[{log.start - end:,} characters are left out]\n" * (log.start > end) + log.text
        for log, end in zip(logs, ends, strict=False)
    )
    task = runs.get_run(call, run).tasks[found[0].task - 1]
    return html.document(
        call.team,
        f"{task.workflow}/{task.task} {found[0].part}".rstrip(),
        html.facts(
            run=link(f"run {run}", "run", id=run),
            state=html.state(found[0].state),
            nodes=" ".join(found[0].nodes),
            note=found[0].message,
        ),
        tag("pre", *text) if logs else tag("p", "It has written nothing, or its log has expired."),
    )
