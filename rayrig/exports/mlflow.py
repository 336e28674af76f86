"""A sweep as an MLflow experiment, with a run for each trial."""

import os
import re
import shlex
from collections.abc import Iterable, Iterator
from pathlib import Path

os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")  # MLflow reads it on import.

from mlflow import MlflowClient
from mlflow.entities import Metric, Param
from mlflow.exceptions import MlflowException

from rayrig.exports.trials import FinishedTrial
from rayrig_common.errors import RayrigError

_STATUSES = {"done": "FINISHED", "stopped": "KILLED"}
_ATTEMPT = "rayrig.attempt"


def export(folder: Path, trials: Iterable[FinishedTrial]) -> str:
    """Add the trials that the experiment lacks, and return the command that shows it.

    It goes to the server that MLFLOW_TRACKING_URI names, or else to `folder/mlflow.db`.
    """
    folder, server = folder.resolve(), os.environ.get("MLFLOW_TRACKING_URI")
    database = f"sqlite:///{folder / 'mlflow.db'}"
    try:
        client = MlflowClient(server or database)
        known = client.get_experiment_by_name(folder.name)
        artifacts = None if server else (folder / "mlflow").as_uri()
        experiment = (
            known.experiment_id if known else client.create_experiment(folder.name, artifacts)
        )
        exported = set(_exported(client, experiment))
        for finished in trials:
            if _key(finished) not in exported:
                _add(client, experiment, finished)
    except MlflowException as error:
        raise RayrigError(f"MLflow did not take the export: {error.message}") from None
    # The server's address may hold a password.
    store = '"$MLFLOW_TRACKING_URI"' if server else shlex.quote(database)
    return f"mlflow ui --backend-store-uri {store}"


def _exported(client: MlflowClient, experiment: str) -> Iterator[str | None]:
    token = None
    while True:
        page = client.search_runs([experiment], page_token=token)
        yield from (run.data.tags.get(_ATTEMPT) for run in page)
        if not (token := page.token):
            return


def _add(client: MlflowClient, experiment: str, finished: FinishedTrial) -> None:
    attempt = finished.attempt
    started, ended = (round(1000 * (time or 0)) for time in (attempt.started, attempt.finished))
    tags = {"node": attempt.node} | ({"error": attempt.error[:1000]} if attempt.error else {})
    run = client.create_run(experiment, started, tags, finished.name).info.run_id
    # MLflow takes a metric's last step for its result, but a trial's may be of its best epoch.
    metrics = [Metric(_name(name), value, ended, 0) for name, value in finished.results.items()]
    metrics += [
        Metric(_name(f"curve/{name}"), v, ended, epoch) for name, epoch, v in finished.curve
    ]
    params = {_name(name): str(v) for name, v in finished.trial.params.items() if v is not None}
    client.log_batch(run, metrics, [Param(name, value) for name, value in params.items()])
    if finished.files.is_dir():
        client.log_artifacts(run, str(finished.files))
    client.set_terminated(run, _STATUSES.get(attempt.ending or "", "FAILED"), ended)
    client.set_tag(run, _ATTEMPT, _key(finished))  # Last, so that a run cut short is made again.


def _key(finished: FinishedTrial) -> str:
    return f"{finished.trial.id}/{finished.attempt.number}"


def _name(text: str) -> str:
    """MLflow allows few special characters in a name, and uses the name as a path."""
    return re.sub(r"[^\w /.-]|(?<![^/])[./]|/$", "_", text)[:250]
