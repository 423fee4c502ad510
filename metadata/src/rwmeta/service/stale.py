"""Which tasks are out of date, and why. Only the stale ones leave the database."""

from collections import defaultdict
from graphlib import CycleError, TopologicalSorter

import sqlalchemy as sa

from rwmeta import api, limits
from rwmeta.service.calls import AfterNumber, Caller, Limit, Row
from rwmeta.service.routes import Router
from rwmeta.service.tables import followed, followed_production, outputs, stale_builds, tasks, versions, volumes

router = Router("lineage")
TaskId = tuple[str, str]  # The workflow and the task.
_READ, _LATEST = versions.alias("read"), versions.alias("latest")
_IS_LATEST = (_LATEST.c.volume_id == volumes.c.id) & (_LATEST.c.number == volumes.c.latest)
_CHANGED = _READ.c.digest != _LATEST.c.digest


def _inputs(call: Caller) -> sa.Select[str, str]:
    """The task of each followed input, joined to the version that it read and to the latest."""
    return (
        sa.select(followed.c.workflow, followed.c.task)
        .join_from(followed, volumes)
        .join(_READ, (_READ.c.volume_id == followed.c.volume_id) & (_READ.c.number == followed.c.number))
        .join(_LATEST, _IS_LATEST)
        .where(followed.c.team == call.team, call.may_read)
    )


def _is(table: sa.Table, task: sa.CTE, team: str) -> sa.ColumnElement[bool]:
    return (table.c.team == team) & (table.c.workflow == task.c.workflow) & (table.c.task == task.c.task)


def _after_erasure(call: Caller) -> sa.Select[str, str]:
    """The tasks whose current build was derived from a file that has been erased since."""
    query = sa.select(tasks.c.workflow, tasks.c.task).where(tasks.c.team == call.team)
    return query.where(tasks.c.build_id.in_(sa.select(stale_builds.c.build_id)))


def _after_promotion(call: Caller) -> sa.Select[str, str]:
    """The tasks that ask for a model's production version, and have read other bytes than it has now."""
    now = versions.alias("now")
    return (
        sa.select(followed_production.c.workflow, followed_production.c.task)
        .join_from(followed_production, _READ)
        .join(volumes, volumes.c.id == _READ.c.volume_id)
        .outerjoin(now, (now.c.volume_id == volumes.c.id) & (now.c.number == volumes.c.production))
        .where(followed_production.c.team == call.team, call.may_read, _READ.c.digest.is_distinct_from(now.c.digest))
    )


def _stale_inputs(call: Caller) -> sa.Executable:
    """Each input of each stale task, with the task whose current build made its latest version."""
    changed = _inputs(call).where(followed.c.number != volumes.c.latest, _CHANGED)
    first = sa.union(changed, _after_erasure(call), _after_promotion(call)).subquery()
    stale = sa.select(first.c.workflow, first.c.task).cte("stale", recursive=True)
    stale = stale.union(
        sa.select(followed.c.workflow, followed.c.task)
        .join_from(stale, tasks, _is(tasks, stale, call.team))
        .join(outputs, outputs.c.build_id == tasks.c.build_id)
        .join(_LATEST, _LATEST.c.id == outputs.c.version_id)
        .join(volumes, _IS_LATEST)
        .join(followed, (followed.c.volume_id == volumes.c.id) & (followed.c.team == call.team))
    )
    return (
        _inputs(call)
        .add_columns(volumes.c.team, volumes.c.name, volumes.c.latest, followed.c.number, _CHANGED.label("changed"))
        .add_columns(tasks.c.workflow.label("made_in"), tasks.c.task.label("made_by"))
        .join(stale, _is(followed, stale, call.team))
        .outerjoin(outputs, outputs.c.version_id == _LATEST.c.id)
        .outerjoin(tasks, (tasks.c.build_id == outputs.c.build_id) & (tasks.c.team == call.team))
        .order_by(followed.c.workflow, followed.c.task, followed.c.position)
    )


def find_stale(db: sa.Connection, call: Caller) -> list[api.Stale]:
    reasons: dict[TaskId, list[str]] = defaultdict(list)
    readers: dict[TaskId, list[tuple[TaskId, str]]] = defaultdict(list)
    for row in db.execute(_stale_inputs(call)):
        task, volume = (row.workflow, row.task), row.name if row.team == call.team else f"{row.team}/{row.name}"
        if row.changed:
            reasons[task].append(f"{volume} changed from version {row.number} to {row.latest}")
        readers[row.made_in, row.made_by].append((task, volume))

    for workflow, name in db.execute(_after_erasure(call)):
        reasons[workflow, name].append("it was derived from a file that has been erased")

    blocks: dict[TaskId, str] = {}
    moved = _after_promotion(call).add_columns(volumes.c.team, volumes.c.name, volumes.c.production, _READ.c.number)
    for row in db.execute(moved.order_by(followed_production.c.position)):
        task, volume = (row.workflow, row.task), row.name if row.team == call.team else f"{row.team}/{row.name}"
        reasons[task].append(f"{volume} in production changed from version {row.number} to {row.production or 'none'}")
        if row.production is None:
            blocks[task] = f"promote a version of {volume} to production"

    before: dict[TaskId, set[TaskId]] = defaultdict(set)
    queue = list(reasons)
    for maker in queue:
        for reader, volume in readers[maker]:
            if reader not in reasons:
                queue.append(reader)
            reasons[reader].append(f"{volume} comes from {'/'.join(maker)}, which is stale")
            before[reader].add(maker)

    affected = tasks.select().filter_by(team=call.team).where(tasks.c.workflow.in_({task[0] for task in reasons}))
    current = {(row.workflow, row.task): row for row in db.execute(affected)}
    for task in reasons.keys() & current:
        before[task] |= {(task[0], gate) for gate in _gates(current[task]) if (task[0], gate) in reasons}
    order, cycles = _order({task: before[task] for task in reasons})
    for task, cycle in cycles.items():
        blocks[task] = f"these tasks feed each other: {cycle}. Give one of their inputs a fixed version"
    for task, block in blocks.items():
        reasons[task].append(block)
    return [
        api.Stale(
            workflow=task[0], task=task[1], build=current[task].build_id, reasons=reasons[task], blocked=task in blocks
        )
        for task in order
        if task in current
    ]


def _order(before: dict[TaskId, set[TaskId]]) -> tuple[list[TaskId], dict[TaskId, str]]:
    """Sort the tasks. Those in a cycle come first, each with that cycle, so that they do not hold up the others."""
    cycles: dict[TaskId, str] = {}
    while True:
        graph = {task: [] if task in cycles else sorted(earlier) for task, earlier in before.items()}
        try:
            return list(TopologicalSorter(graph).static_order()), cycles
        except CycleError as error:
            cycles |= dict.fromkeys(error.args[1], " -> ".join(map("/".join, error.args[1])))


def _gates(task: Row) -> list[str]:
    """The tasks that one must come after, although it reads nothing of theirs."""
    after = (task.recipe or {}).get("after")
    return list(map(str, after)) if isinstance(after, list) else []


@router.get("/stale")
def list_stale(call: Caller, after: AfterNumber = 0, limit: Limit = limits.PAGE) -> api.Page[api.Stale]:
    """The team's stale tasks, in an order in which they can be rebuilt."""
    with call.database.reading() as db:
        stale = find_stale(db, call)
    end = after + limit
    return api.Page(items=stale[after:end], next=str(end) if end < len(stale) else None)
