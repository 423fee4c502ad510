"""rwmeta runs, and rwmeta ui."""

import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from rwmeta import api
from rwmeta.cli.common import Group, Run, bounded, log_line, number, option, say
from rwmeta.errors import Invalid, NotFound
from rwmeta.fields import duration

group = Group("runs", "List, show and cancel runs, and read their logs and curves.")
top = Group()
RUN = option("run", "its id, as `rwmeta runs list` gives it", type=number)
TASK = option("--task", "only this task's")
_POLL_SECONDS = 1.0


def _title(run: api.Run) -> str:
    job = f", job {run.job}" if run.job else ""
    return f"run {run.id}: {run.name}, {run.state}, {run.created:%Y-%m-%d %H:%M} UTC, by {run.created_by}{job}"


def _facts(step: api.Step, *more: str) -> str:
    facts = [step.build and f"build {step.build}", duration(step.started, step.finished), *more]
    return ", ".join(filter(None, [step.state, *map(str, filter(None, facts))])) + (
        f": {step.message}" * bool(step.message)
    )


def _label(record: api.FullRun, attempt: api.Attempt) -> str:
    return f"{record.tasks[attempt.task - 1].task} {attempt.part}".rstrip()


def _require_task(record: api.FullRun, task: str | None) -> None:
    if task and task not in (known := [one.task for one in record.tasks]):
        raise NotFound(f"run {record.id} has no task {task}. It has: {', '.join(known[:20])}")


@group.command(
    "list", option("--workflow", "only this workflow's"), option("--limit", "default: 20", type=number, default=20)
)
def list_runs(run: Run) -> None:
    """List the team's runs, newest first."""
    run.show_each(islice(run.client.runs(workflow=run.workflow), run.limit), _title, "No runs.")


@group.command("show", RUN)
def show(run: Run) -> int:
    """Show a run's tasks and their attempts. Exit 1 if it has failed, was cancelled or is lost."""
    record = run.client.run(run.run)
    blocks = {task.number: [f"{task.workflow}/{task.task}: {_facts(task)}"] for task in record.tasks}
    for attempt in (attempt for attempt in record.attempts if attempt.state != "reused"):
        where = f"on {' '.join(attempt.nodes)}" if attempt.nodes else ""
        blocks[attempt.task].append(
            f"  {f'attempt {attempt.number} {attempt.part}'.rstrip()}: {_facts(attempt, where)}"
        )
    unexplained = [record.message] if record.message and not any(t.state == "failed" for t in record.tasks) else []
    entries = [*unexplained, *(entry for block in blocks.values() for entry in block)]
    run.show(record, _title(record), *(line for entry in entries for line in entry.replace("\n", "\n    ").split("\n")))
    return int(record.state in ("failed", "cancelled", "lost"))


def _lines(run: Run) -> Iterator[tuple[str, int, str]]:
    """Yield each line of output with its attempt's label and number."""
    after, ends, record = 0, dict[int, int](), run.client.run(run.run)
    _require_task(record, run.task)
    if run.attempt and run.attempt > len(record.attempts):
        raise NotFound(f"run {record.id} has no attempt {run.attempt}")
    while True:
        state = run.client._connection.call(api.Run, "GET", f"/runs/{run.run}").state
        for log in run.client.logs(run.run, run.attempt, after):
            known = {attempt.number: attempt for attempt in record.attempts}
            if log.attempt not in known:
                record = run.client.run(run.run)
                known = {attempt.number: attempt for attempt in record.attempts}
            gap = log.start - ends.get(log.attempt, 0)
            after, ends[log.attempt], attempt = log.number, log.start + len(log.text), known[log.attempt]
            if run.task in (None, record.tasks[attempt.task - 1].task):
                lines = [f"[{gap:,} characters are left out]"] * bool(gap) + log.text.removesuffix("\n").split("\n")
                yield from ((_label(record, attempt), attempt.number, line) for line in lines)
        if not run.follow or state not in ("waiting", "running"):
            return
        time.sleep(_POLL_SECONDS)


@group.command(
    "logs",
    RUN,
    TASK,
    option("--attempt", "only this attempt's, by its number in `rwmeta runs show`", type=number),
    option("--follow", "go on until the run ends, and exit 1 unless it succeeds", action="store_true"),
)
def logs(run: Run) -> int:
    """Show what a run's tasks wrote."""
    if run.json:
        run.show_each(({"label": label, "attempt": n, "line": line} for label, n, line in _lines(run)), str, "")
    for label, attempt, line in () if run.json else _lines(run):
        log_line(line if run.attempt else f"[{label} #{attempt}] {line}")
    return int(run.follow and run.client.run(run.run).state != "succeeded")


@group.command("cancel", RUN)
def cancel(run: Run) -> None:
    """End a run of yours and its tasks. Its builds and its checkpoints stay."""
    found = run.client.cancel(run.run)
    while found.state == "running":
        time.sleep(_POLL_SECONDS)
        found = run.client.cancel(run.run)
    if any(task.started and not task.finished for task in run.client.run(run.run).tasks):
        how = f": `rwmeta cancel {found.job}` ends them" if found.job else ""
        say(f"The run's process was lost, so its tasks may still be running{how}.")
    run.show(found, _title(found))


def _curves(run: Run, record: api.FullRun) -> dict[str, Path]:
    """Return the folder of each task's, trial's or piece's last attempt, by the name that TensorBoard will show."""
    found: dict[str, api.Attempt] = {}
    for attempt in record.attempts:
        task = record.tasks[attempt.task - 1]
        # A path in the record is followed only if it leads to this machine's own jobs.
        live = Path(attempt.live_curves or "/").resolve()
        attempt.live_curves = str(live) if live.is_relative_to((run.client.home / "jobs").resolve()) else None
        if run.task in (None, task.task) and (attempt.curves or attempt.live_curves):
            part = attempt.part.replace("/", "%2F").encode()[:200].decode(errors="ignore")
            found[f"{task.workflow}.{task.task}/{part}".rstrip("/")] = attempt
    return {
        name: Path(str(attempt.live_curves))
        if attempt.curves is None
        else run.client.mount(f"{record.tasks[attempt.task - 1].workflow}.curves", attempt.curves)
        for name, attempt in found.items()
    }


@group.command("tensorboard", RUN, TASK, option("--port", "default: 6006", type=bounded(int, 0, 65535), default=6006))
def tensorboard(run: Run) -> int:
    """Open TensorBoard on the curves that a run's tasks and trials wrote to RWMETA_TENSORBOARD."""
    record = run.client.run(run.run)
    _require_task(record, run.task)
    if not (curves := _curves(run, record)):
        raise NotFound(f"no attempt of run {record.id} has stored a file from the folder RWMETA_TENSORBOARD")
    if run.json:
        run.show(curves)
        return 0
    if not (program := shutil.which("tensorboard")):
        raise Invalid("this needs the program tensorboard: pip install tensorboard")
    with tempfile.TemporaryDirectory(prefix="rwmeta-curves-") as folder:
        for name, source in curves.items():
            # TensorBoard's readers differ on links to folders, and all follow a link to a file.
            shutil.copytree(
                source, Path(folder, name), copy_function=lambda a, b: Path(b).symlink_to(a), dirs_exist_ok=True
            )
        for parent in Path(folder).rglob("*/"):
            parent.chmod(0o700)
        return int(bool(subprocess.call([program, f"--logdir={folder}", "--host=127.0.0.1", f"--port={run.port}"])))


@top.command(
    "ui",
    option("--port", "default: any that is free", type=bounded(int, 0, 65535), default=0),
    option("--no-browser", "only print the address", action="store_true"),
)
def ui(run: Run) -> None:
    """Open the read-only pages of runs, volumes and models. Ctrl-C ends it."""
    import threading
    import webbrowser

    from rwmeta.client.viewer import Viewer

    say(f"Showing team {run.client.team}. Keep this address to yourself.")
    with Viewer(run.client._connection, run.port) as viewer, suppress(KeyboardInterrupt):
        run.show({"url": viewer.url}, viewer.url)
        sys.stdout.flush()
        if not (run.no_browser or run.json):
            threading.Thread(target=webbrowser.open, args=(viewer.url,), daemon=True).start()
        viewer.serve_forever()
