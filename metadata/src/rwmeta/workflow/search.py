"""Hyperparameter search with Optuna.

The study lives in memory. Its sampler is seeded and its trials are builds, so a second run proposes the same
parameters, finds their builds, and goes on from where the first one stopped.
"""

import math
from collections.abc import Callable
from typing import Any

import optuna

from rwmeta.api import Build
from rwmeta.errors import TaskFailed
from rwmeta.fields import Params
from rwmeta.workflow.model import Choice, Range, Search


def _suggest(trial: optuna.Trial, name: str, values: Range | Choice) -> Any:
    if isinstance(values, Choice):
        return trial.suggest_categorical(name, values.choices)
    if isinstance(values.low, int) and isinstance(values.high, int):
        return trial.suggest_int(name, values.low, values.high, log=values.log)
    return trial.suggest_float(name, values.low, values.high, log=values.log)


def best_trial(search: Search, build: Callable[[Params], Build], say: Callable[[str], object]) -> Build:
    """A trial that fails, or has no finite figure, is passed over."""
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(direction=search.goal, sampler=optuna.samplers.TPESampler(seed=search.seed))
    builds, failure = {}, ""
    for _ in range(search.trials):
        trial = study.ask()
        try:
            # Sorted, because a stored recipe need not keep the order of the file.
            done = build({name: _suggest(trial, name, search.space[name]) for name in sorted(search.space)})
            figure = _figure(done, search.metric)
        except TaskFailed as error:
            say(f"Trial {trial.number + 1} of {search.trials} failed: {(failure := str(error))}")
            study.tell(trial, state=optuna.trial.TrialState.FAIL)
        else:
            builds[trial.number] = done
            study.tell(trial, figure)
    if not builds:
        raise TaskFailed(f"every trial failed. The last: {failure}")
    return builds[study.best_trial.number]


def _figure(build: Build, metric: str) -> float:
    if metric not in build.metrics:
        raise TaskFailed(f"task {build.task} wrote no {metric} to the file that RWMETA_METRICS names")
    if not math.isfinite(build.metrics[metric]):
        raise TaskFailed(f"the {metric} of task {build.task} is {build.metrics[metric]}")
    return build.metrics[metric]
