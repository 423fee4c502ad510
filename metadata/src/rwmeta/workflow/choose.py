"""What `--set`, `--task` and `--force` do to a workflow's tasks."""

from collections.abc import Collection, Mapping, Sequence

from rwmeta.errors import Invalid
from rwmeta.workflow.model import Task, Typed


def _settings(task: Task, params: Mapping[str, object]) -> dict[str, str]:
    """Return the given key for each of a task's parameters that is set. TASK.NAME comes before NAME."""
    free = task.params.keys() - (task.search.space if task.search else {})
    return {name: key for name in sorted(free) for key in (name, f"{task.name}.{name}") if key in params}


def with_params(tasks: Sequence[Task], params: Mapping[str, object], wanted: Collection[str]) -> list[Task]:
    """Each of ``params`` must reach one of the ``wanted`` tasks."""
    running = [task for task in tasks if task.name in wanted]
    if unknown := params.keys() - {key for task in running for key in params if _settings(task, {key: None})}:
        known = sorted({name for task in running for name in _settings(task, task.params)})
        none = "no task" if len(running) == len(tasks) else "no task that would run"
        raise Invalid(f"{none} has {min(unknown)} in its params. They have: {', '.join(known[:20]) or 'none'}")
    changed = []
    for task in tasks:
        values: dict[str, object] = dict(task.params)
        spellings = dict(task.spellings)
        for name, key in _settings(task, params).items():
            given = params[key]
            value, spellings[name] = given if isinstance(given, Typed) else (given, {})
            values[name] = [value] if isinstance(values[name], list) and not isinstance(value, list) else value
        spellings = {name: words for name, words in spellings.items() if words}
        changed.append(task.model_copy(update={"params": values, "spellings": spellings}))
    return changed


def differences(original: Task, changed: Task) -> list[str]:
    """The parameters that were set to something else than the workflow gives."""
    return [
        name
        for name, value in changed.params.items()
        if (repr(value), changed.spellings.get(name)) != (repr(original.params[name]), original.spellings.get(name))
    ]


def with_needs(tasks: Sequence[Task], names: Collection[str]) -> set[str]:
    """Return the named tasks and all that they need, or all tasks if none is named. Tasks are in order."""
    known = [task.name for task in tasks]
    if unknown := set(names).difference(known):
        raise Invalid(f"there is no task {min(unknown)}. The workflow has: {', '.join(known[:20])}")
    wanted = set(names or known)
    for task in reversed(tasks):
        if task.name in wanted:
            wanted |= {*task.after, *(given.from_ for given in task.inputs if given.from_)}
    return wanted
