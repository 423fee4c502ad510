"""rwmeta submit, jobs, quota, logs, cancel, shell and notebook."""

import os
import signal
import sys
import threading
import time
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from rwmeta import api, login, places
from rwmeta.cli.common import Group, Run, bounded, log_line, option, say
from rwmeta.cli.workflows import CHOICES, PARALLEL, prepare
from rwmeta.errors import Forbidden, Invalid, needs_extra

if TYPE_CHECKING:
    from rwmeta.jobs.cluster import Cluster

top = Group()


JOB = option("job", "as `rwmeta jobs` names it")
FOLLOW = option("--follow", "show its output until it ends, and exit 1 if it fails", action="store_true")
SESSION = (
    option("--gpus", "default: 1", type=bounded(int, 0, 16), default=1),
    option("--image", "it needs python3; default: the site's PyTorch"),
    option("--idle-minutes", "when it is given back; default: 30", type=bounded(float, 0.1, 240), default=30),
)


def _connect() -> tuple["Cluster", login.Login]:
    person = login.require(places.home())
    with needs_extra("cluster", "this command"):
        from rwmeta.jobs.cluster import Cluster
    return Cluster(person), person


def _follow(run: Run, cluster: "Cluster", name: str) -> int:
    ended = cluster.wait(name, say if run.json else log_line)
    run.show(
        {"job": name, "failure": ended.failure},
        f"{name} {f'failed: {ended.failure}' if ended.failure else 'has finished'}",
    )
    return int(bool(ended.failure))


@top.command(
    "submit",
    option("file", "a workflow in YAML, or in Python if its name ends in .py", type=Path, nargs="?"),
    option("--stale", "in place of a file: what `rwmeta rebuild` would run on this machine", action="store_true"),
    *CHOICES,
    PARALLEL,
    FOLLOW,
)
def submit_workflow(run: Run) -> int:
    """Run a workflow on the cluster. It goes on when this machine is off."""
    if bool(run.file) == run.stale:
        raise Invalid("give either a workflow's file or --stale")
    if run.stale and (run.set or run.task or run.force):
        raise Invalid("--set, --task and --force need a workflow's file")
    cluster, person = _connect()
    from rwmeta.jobs.submit import submit
    from rwmeta.workflow.engine import not_rebuilt

    if os.environ.get("RWMETA_URL"):
        raise Invalid("RWMETA_URL is set, so the code would not reach the cluster's service: unset it")
    recipes, problems = run.engine().prepare_stale() if run.stale else (prepare(run), [])
    if problems:
        say(f"rwmeta: {not_rebuilt(problems)}")
    if not recipes:
        run.show({"job": None}, "Nothing can be rebuilt." if problems else "Nothing is stale.")
        return int(bool(problems))
    name, number = submit(cluster, person, run.client, recipes, run.parallel)
    if run.follow:
        say(f"Submitted {name}, as run {number}. Ctrl-C leaves it running, and `rwmeta jobs` says why it waits.")
        return _follow(run, cluster, name) or int(bool(problems))
    run.show({"job": name, "run": number}, name)
    return int(bool(problems))


@top.command("jobs")
def list_jobs(run: Run) -> None:
    """List your jobs, with why each waits."""
    cluster, _ = _connect()
    from rwmeta.jobs.status import JobStatus, statuses

    def line(job: JobStatus) -> str:
        detail = ": ".join(filter(None, [job.task, job.reason]))
        return f"{job.name:24} {job.created:%Y-%m-%d %H:%M} UTC  {job.state:8}  {detail}".rstrip()

    run.show_each(statuses(cluster), line, "No jobs.")


@top.command("quota")
def quota(run: Run) -> None:
    """Say how many of the team's GPUs are free."""
    cluster, person = _connect()
    from rwmeta.jobs.status import quotas

    queue = cluster.queue()
    found, waiting = quotas(queue), queue.get("status", {}).get("pendingWorkloads", 0)
    lines = [f"{q.profile} {q.device}: {q.free} of {q.own} free, {q.used} in use, {q.borrowed} borrowed" for q in found]
    value = {"team": person.team, "quotas": list(map(asdict, found)), "waiting_jobs": waiting}
    run.show(value, *lines, f"Jobs of {person.team} that wait: {waiting}")


@top.command("logs", JOB, FOLLOW)
def logs(run: Run) -> int:
    """Show a job's output."""
    cluster, _ = _connect()
    from rwmeta.jobs.logs import Lines
    from rwmeta.jobs.submit import require

    require(cluster, run.job)
    if run.follow:
        return _follow(run, cluster, run.job)
    job = cluster.job(run.job)
    lines = list(Lines(cluster.log).new(job, cluster.pods(job))) if job else []
    if run.json:
        run.show(lines)
    for line in () if run.json else lines:
        log_line(line)
    return 0


@top.command("cancel", JOB)
def cancel_job(run: Run) -> None:
    """End a job and its tasks, and remove its pods. Its builds and the record of its run stay."""
    cluster, _ = _connect()
    from rwmeta.jobs.submit import cancel

    cancel(cluster, run.job)
    for record in run.client.runs(job=run.job):  # Its process can no longer say so itself.
        with suppress(Forbidden):
            run.client._connection.send(
                "POST", f"/runs/{record.id}/news", api.News(ending=api.Ending(state="cancelled"))
            )
    run.show({"job": run.job}, f"{run.job} is cancelled.")


@top.command(
    "shell",
    *SESSION,
    option("--keep", "keep the GPUs when you leave, until it is idle", action="store_true"),
    option("command", "after --; default: bash", nargs="*", default=["bash"]),
)
def shell(run: Run) -> int:
    """Open a shell on a GPU, or a second one beside it."""
    cluster, person = _connect()
    from rwmeta.jobs import sessions, streams

    wish = sessions.Wish(sessions.SHELL, run.gpus, run.image, run.idle_minutes)
    pod, is_new = sessions.open_session(cluster, person, wish, say)
    status = streams.execute(cluster, pod.metadata.name, run.command)
    if status is None:
        say("The connection broke. `rwmeta shell` joins again, unless it was idle for too long.")
    elif status == 128 + signal.SIGKILL:  # As it is when its pod ends. The Job stays, for its log.
        say("The shell was ended from outside, as an idle one is. `rwmeta logs shell` says whether it was that.")
    elif is_new and not run.keep:
        cluster.delete(wish.name)
    return 1 if status is None else status


@top.command(
    "notebook", *SESSION, option("--port", "on this machine; default: 8888", type=bounded(int, 0, 65535), default=8888)
)
def notebook(run: Run) -> None:
    """Open JupyterLab on a GPU. Ctrl-C leaves it running until it is idle."""
    cluster, person = _connect()
    from rwmeta.jobs import sessions, status, streams

    wish = sessions.Wish(sessions.NOTEBOOK, run.gpus, run.image, run.idle_minutes)
    pod, _ = sessions.open_session(cluster, person, wish, say)
    with streams.forwarder(cluster, pod.metadata.name, sessions.NOTEBOOK_PORT, run.port) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_address[1]}/lab?token={sessions.notebook_token(pod)}"
        run.show({"url": url}, url)
        sys.stdout.flush()
        while (job := cluster.job(wish.name)) and status.state_of(cluster, job)[0] == "running":
            time.sleep(5)
        server.shutdown()
    say("The notebook has ended, and its GPUs are given back. `rwmeta logs notebook` says why.")
