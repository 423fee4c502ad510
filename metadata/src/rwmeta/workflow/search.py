"""Hyperparameter search with Optuna.

The study lives in memory. Its sampler is seeded and its trials are builds, so a second run proposes the same
parameters, finds their builds, and goes on from where the first one stopped. Trial n is proposed from the results of
the trials up to n - parallel and from no others, so it does not matter which of them ends first.
"""

import math
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

import optuna

from rwmeta.api import Build
from rwmeta.client.upload import workers
from rwmeta.errors import TaskFailed
from rwmeta.fields import Params
from rwmeta.workflow.early import MedianRule, Progress, StoppedEarly
from rwmeta.workflow.model import Choice, Range, Search

Trial = Callable[[Params, MedianRule | None], tuple[Build, Progress]]


def _suggest(trial: optuna.Trial, name: str, values: Range | Choice) -> Any:
    if isinstance(values, Choice):
        return trial.suggest_categorical(name, values.choices)
    if isinstance(values.low, int) and isinstance(values.high, int):
        return trial.suggest_int(name, values.low, values.high, log=values.log)
    return trial.suggest_float(name, values.low, values.high, log=values.log)


def best_trial(search: Search, build: Trial, say: Callable[[str], object]) -> Build:
    """A trial that fails, is stopped early, or has no finite figure, is passed over."""
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    sampler = optuna.samplers.TPESampler(seed=search.seed, constant_liar=search.parallel > 1)
    study = optuna.create_study(direction=search.goal, sampler=sampler)
    running: deque[tuple[optuna.Trial, Future[tuple[Build, Progress]]]] = deque()
    builds, whole, failures = {}, [], []

    def learn_from_oldest() -> None:
        trial, future = running.popleft()
        try:
            done, progress = future.result()
            figure = _figure(done, search.metric)
        except StoppedEarly as stop:
            say(f"Trial {trial.number + 1} of {search.trials} was {stop}")
            trial.report(stop.progress[-1][1], stop.progress[-1][0])
            study.tell(trial, state=optuna.trial.TrialState.PRUNED)
        except TaskFailed as error:
            say(f"Trial {trial.number + 1} of {search.trials} failed: {error}")
            failures.append(error)
            study.tell(trial, state=optuna.trial.TrialState.FAIL)
        else:
            builds[trial.number] = done
            whole.append(progress)
            study.tell(trial, figure)

    with workers(search.parallel) as pool:
        for _ in range(search.trials):
            if len(running) == search.parallel:
                learn_from_oldest()
            trial = study.ask()
            # Sorted, because a stored recipe need not keep the order of the file.
            chosen = {name: _suggest(trial, name, search.space[name]) for name in sorted(search.space)}
            rule = MedianRule(search.stop_early, search.goal == "maximize", whole) if search.stop_early else None
            running.append((trial, pool.submit(build, chosen, rule)))
        while running:
            learn_from_oldest()
    if not builds:
        raise TaskFailed(f"every trial failed. The last: {failures[-1]}")
    return builds[study.best_trial.number]


def _figure(build: Build, metric: str) -> float:
    if metric not in build.metrics:
        raise TaskFailed(f"task {build.task} wrote no {metric} to the file that RWMETA_METRICS names")
    if not math.isfinite(build.metrics[metric]):
        raise TaskFailed(f"the {metric} of task {build.task} is {build.metrics[metric]}")
    return build.metrics[metric]
