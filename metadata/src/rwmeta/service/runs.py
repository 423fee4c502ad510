"""Routes that keep the record of each run. The process that runs a workflow writes it, and the team reads it."""

from datetime import UTC, datetime, timedelta
from typing import Any

import sqlalchemy as sa

from rwmeta import api, limits
from rwmeta.errors import Conflict, Forbidden, Invalid, NotFound
from rwmeta.fields import Digest, Name, Number, Text
from rwmeta.service.calls import AfterNumber, Caller, Limit, Row, page
from rwmeta.service.database import inserting
from rwmeta.service.routes import Router
from rwmeta.service.tables import attempts, logs, run_tasks, runs

router = Router("runs")
RUN = "/runs/{run}"
_OPEN = ("waiting", "running")


def _shown(row: Row) -> api.Run:
    silent = row.state == "running" and row.seen < datetime.now(UTC) - timedelta(seconds=limits.SILENT_SECONDS)
    state = ("cancelled" if row.cancelling else "lost") if silent else row.state
    return api.Run(**{**row._mapping, "state": state, "mlflow": row.mlflow or {}})


def _find(db: sa.Connection, call: Caller, run: int, to_change: bool = False) -> api.Run:
    query = runs.select().where(runs.c.id == run, runs.c.team == call.team)
    row = db.execute(query.with_for_update(key_share=True) if to_change else query).first()
    if row is None:
        raise NotFound(f"team {call.team} has no run {run}")
    if to_change and row.created_by != call.name and not call.owns_all:
        raise Forbidden(f"run {run} belongs to {row.created_by}")
    return _shown(row)


def _steps(db: sa.Connection, run: api.Run, query: sa.Select[Any]) -> list[dict[str, Any]]:
    """Tasks or attempts. One that was unfinished when its run ended or fell silent has the state of the run."""
    found = [dict(row) for row in db.execute(query).mappings()]
    for step in found:
        if step["state"] in _OPEN and run.state not in _OPEN:
            step["state"] = "cancelled" if run.state == "cancelled" else "lost"
    return found


@router.post("/runs")
def add_run(call: Caller, new: api.NewRun) -> api.Run:
    if any(task.number != number or max(task.needs, default=0) >= number for number, task in enumerate(new.tasks, 1)):
        raise Invalid("a run's tasks are numbered from 1, and each needs only earlier ones")
    now = datetime.now(UTC)
    facts = {"team": call.team, "created_by": call.name, "created": now, "seen": now, "state": "waiting"}
    with call.database.writing() as db:
        insert = inserting(db, runs, replace=False).values(**facts, **new.model_dump(exclude={"tasks"}))
        if run := db.scalar(insert.returning(runs.c.id)):
            db.execute(run_tasks.insert(), [{**dict(task), "run_id": run} for task in new.tasks])
        return _shown(db.execute(runs.select().filter_by(team=call.team, uid=new.uid)).one())


@router.post(RUN + "/start")
def start_run(call: Caller, run: Number) -> api.Started:
    """Begin a run, or go on with one whose process was lost, as a submitted one does when its node is drained."""
    with call.database.writing() as db:
        if (found := _find(db, call, run, to_change=True)).finished:
            raise Conflict(f"run {run} has ended: its state is {found.state}")
        db.execute(runs.update().filter_by(id=run).values(state="running", seen=datetime.now(UTC)))
        db.execute(attempts.update().filter_by(run_id=run).where(attempts.c.state.in_(_OPEN)).values(state="lost"))
        last = [db.scalar(sa.select(sa.func.max(t.c.number)).where(t.c.run_id == run)) or 0 for t in (attempts, logs)]
        built = sa.select(attempts.c.build).filter_by(run_id=run, state="succeeded")
        return api.Started(last_attempt=last[0], last_log=last[1], builds=list(db.scalars(built)))


@router.post(RUN + "/news")
def add_news(call: Caller, run: Number, news: api.News) -> api.Run:
    """Store what has changed. Even an empty request shows that the run is alive."""
    now = datetime.now(UTC)
    with call.database.writing() as db:
        if (found := _find(db, call, run, to_change=True)).finished:
            return found
        count = db.scalar(sa.select(sa.func.count()).where(run_tasks.c.run_id == run)) or 0
        if any(not max(task.needs, default=0) < task.number <= count for task in news.tasks):
            raise Invalid(f"run {run} has {count} tasks, and each needs only earlier ones")
        if any(attempt.task > count for attempt in news.attempts):
            raise Invalid(f"run {run} has {count} tasks")
        for table, changed in ((run_tasks, news.tasks), (attempts, news.attempts), (logs, news.logs)):
            rows = [
                {**dict(row), **row.model_dump(mode="json", include={"progress"}), "run_id": run} for row in changed
            ]
            if rows:
                db.execute(inserting(db, table, replace=True), rows)
        for attempt, start in {log.attempt: log.start for log in news.logs if log.start > limits.LOG_KEPT}.items():
            db.execute(
                logs.delete().filter_by(run_id=run, attempt=attempt).where(logs.c.start < start - limits.LOG_KEPT)
            )
        ending = {**dict(news.ending), "finished": now} if news.ending else {}
        return _shown(db.execute(runs.update().filter_by(id=run).values(seen=now, **ending).returning(runs)).one())


@router.post(RUN + "/cancel")
def cancel_run(call: Caller, run: Number) -> api.Run:
    """Ask a run's process to end its tasks. A run with no process ends at once."""
    with call.database.writing() as db:
        if (found := _find(db, call, run, to_change=True)).finished:
            return found
        ended = {} if found.state == "running" else {"state": "cancelled", "finished": datetime.now(UTC)}
        return _shown(
            db.execute(runs.update().filter_by(id=run).values(cancelling=True, **ended).returning(runs)).one()
        )


@router.get("/runs")
def list_runs(
    call: Caller,
    workflow: Name | None = None,
    job: Text | None = None,
    after: AfterNumber = 0,
    limit: Limit = limits.PAGE,
) -> api.Page[api.Run]:
    """The team's runs, newest first."""
    query = runs.select().filter_by(team=call.team, **{"job": job} if job else {})
    if workflow:
        query = query.where(sa.exists().where(run_tasks.c.run_id == runs.c.id, run_tasks.c.workflow == workflow))
    query = query.where(runs.c.id < after) if after else query
    with call.database.reading() as db:
        found = list(map(_shown, db.execute(query.order_by(runs.c.id.desc()).limit(limit))))
    return page(found, limit, lambda run: run.id)


@router.get(RUN)
def get_run(call: Caller, run: Number) -> api.FullRun:
    """A run with its tasks. Its attempts have a route of their own."""
    with call.database.reading() as db:
        found = _find(db, call, run)
        tasks = _steps(db, found, run_tasks.select().filter_by(run_id=run).order_by(run_tasks.c.number))
    return api.FullRun(**dict(found), tasks=[api.RunTask(**task) for task in tasks])


@router.get(RUN + "/attempts")
def list_attempts(
    call: Caller, run: Number, after: AfterNumber = 0, limit: Limit = limits.PAGE
) -> api.Page[api.Attempt]:
    """One that reused an earlier attempt's result has that attempt's curves."""
    first = attempts.alias("earlier")
    same = (first.c.key == attempts.c.key) & first.c.build.is_not_distinct_from(attempts.c.build)
    earlier = sa.select(sa.func.max(first.c.curves)).join_from(first, runs).where(same, runs.c.team == call.team)
    query = sa.select(attempts, earlier.scalar_subquery().label("earlier"))
    query = query.where(attempts.c.run_id == run, attempts.c.number > after).order_by(attempts.c.number).limit(limit)
    with call.database.reading() as db:
        found = _steps(db, _find(db, call, run), query)
    for attempt in (attempt for attempt in found if attempt["state"] in ("reused", "stopped")):
        attempt["curves"] = attempt["curves"] or attempt["earlier"]
    return page([api.Attempt(**attempt) for attempt in found], limit, lambda attempt: attempt.number)


@router.get(RUN + "/logs")
def list_logs(
    call: Caller, run: Number, attempt: Number | None = None, after: AfterNumber = 0, limit: Limit = 100
) -> api.Page[api.Log]:
    query = logs.select().filter_by(run_id=run, **{"attempt": attempt} if attempt else {}).where(logs.c.number > after)
    with call.database.reading() as db:
        _find(db, call, run)
        found = [api.Log(**row) for row in db.execute(query.order_by(logs.c.number).limit(limit)).mappings()]
    return page(found, limit, lambda log: log.number)


@router.get("/stopped/{key}")
def get_stopped(call: Caller, key: Digest) -> api.Attempt:
    """The last trial with this key that a search stopped early, so that the next run need not start it."""
    query = attempts.select().filter_by(key=key, state="stopped").join(runs).where(runs.c.team == call.team)
    with call.database.reading() as db:
        row = db.execute(query.order_by(attempts.c.run_id.desc(), attempts.c.number.desc()).limit(1)).first()
    if row is None:
        raise NotFound("no such trial was stopped")
    return api.Attempt(**row._mapping)
