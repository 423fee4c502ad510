"""Copies builds' parameters and metrics to MLflow: an experiment for each workflow, a run for each build."""

import logging
import os
from collections.abc import Iterable
from pathlib import Path

from rwmeta.api import Build
from rwmeta.client.cache import locked
from rwmeta.errors import RwmetaError, needs_extra


def copy_to_mlflow(uri: str, team: str, builds: Iterable[Build], home: Path) -> dict[str, str]:
    """Return the id of each workflow's experiment.

    A build that is there already is skipped, so a copy that failed is made up for by the next.
    """
    experiments = {}
    os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
    with needs_extra("experiments", "MLFLOW_TRACKING_URI"):
        from mlflow import MlflowClient, MlflowException
        from mlflow.entities import Metric, Param
    logging.getLogger("mlflow").setLevel(logging.WARNING)
    try:
        with locked(home / "mlflow.lock"):
            mlflow = MlflowClient(uri)
            for build in builds:
                name = f"{team}/{build.workflow}"
                known = mlflow.get_experiment_by_name(name)
                # A local store would otherwise put its artifacts in the current folder.
                artifacts = str(home / "mlflow-artifacts") if uri.startswith("sqlite:") else None
                experiment = known.experiment_id if known else mlflow.create_experiment(name, artifacts)
                experiments[build.workflow] = str(experiment)
                runs = mlflow.search_runs([experiment], f"tags.`rwmeta.uid` = '{build.uid}'")
                if runs and runs[0].info.status == "FINISHED":
                    continue
                started, finished = (int(time.timestamp() * 1000) for time in (build.started, build.finished))
                tags = {"rwmeta.uid": build.uid, "rwmeta.build": build.id, "mlflow.source.git.commit": build.commit}
                for side, links in (("input", build.inputs), ("output", build.outputs)):
                    tags |= {f"rwmeta.{side}.{link.volume}": link.version for link in links}
                given = {tag: str(value) for tag, value in tags.items() if value}
                run = runs[0] if runs else mlflow.create_run(experiment, started, given, f"{build.task}-{build.id}")
                metrics = [Metric(key, value, finished, 0) for key, value in build.metrics.items()]
                params = [Param(key, str(value)) for key, value in build.params.items()]
                mlflow.log_batch(run.info.run_id, metrics, params)
                mlflow.set_terminated(run.info.run_id, end_time=finished)
    except MlflowException as error:
        raise RwmetaError(f"the builds are recorded, but MLflow failed. Run again to copy them: {error}") from error
    return experiments
