"""Check a row for the built-in trainer, and estimate its cost."""

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from pathlib import Path

from mltasks.antenna.data.options import DatasetOptions, OptionError
from mltasks.antenna.settings import Settings
from mltasks.antenna.split import Split
from mltasks.ids import content_id
from mltasks.plan import Trainer, Value
from mltasks.planning import controls
from mltasks.planning.builtin import parameters
from mltasks.planning.builtin.cost import cost_of
from mltasks.planning.builtin.datasets import Datasets, PreparedDataset
from mltasks.planning.findings import Findings
from mltasks.planning.schema import Work, WorkError
from mltasks.planning.versions.manifest import BUILTIN_TRAINER, Inputs
from mltasks.sheets.grid.cells import Parameter
from rayrig_common.errors import InputError
from rayrig_common.messages import quoted

# Raise this when the same settings, data and seed give other numbers: finished trials then rerun.
NUMBERS_VERSION = 1

_FIRST_IN_IDS = "4kzoarrob7vb"  # Release 0.1.0 had this digest of the source in its trials' ids.
# Stored trials are matched by their parameters, and those of release 0.1.0 have none of these.
_LATER_NAMES = ("separator", "features", "split", "copy")
_DEFAULTS: Mapping[str, Value] = {
    name: {"days": "all", "changes_only": False, **vars(Settings())}.get(name)
    for name in parameters.NAMES
    if name not in _LATER_NAMES
}
# These are as likely to be values, naming a dataset's columns, as to be headers.
_COLUMN_NAMES = ("cell", "user", "time", "split")


class BuiltinSchema:
    trainer = Trainer("builtin")
    labels = ("name",)

    def __init__(self, folders: Sequence[Path], findings: Findings) -> None:
        self._findings = findings
        self._datasets = Datasets(folders, findings)
        self._windows: dict[tuple[str, int, float], tuple[int, int, int]] = {}
        self._first_windows: dict[str, int] = {}  # That validate, in a dataset's first row.
        self._reported: set[str] = set()
        self._code = _FIRST_IN_IDS if NUMBERS_VERSION == 1 else NUMBERS_VERSION

    def knows(self, header: str) -> bool:
        parameter = parameters.parameter_named(header)
        return parameter is not None and parameter.name not in _COLUMN_NAMES

    def see_header(self, header: Iterable[str]) -> None:
        pass

    def suffices(self, header: Sequence[str]) -> bool:
        found = filter(None, map(parameters.parameter_named, header))
        return not self.missing([parameter.name for parameter in found])

    def parameter(self, header: str, texts: Sequence[str]) -> Parameter | None:
        if controls.is_note(header) or controls.control(header):
            return None
        parameter = parameters.parameter_named(header)
        if parameter is None and texts and not parameters.is_classic_note(header):
            parameters.refuse_mistaken(header)
            self._findings.column_notice(
                header, "Unknown to the built-in trainer, and only carried to the results"
            )
        return parameter

    def missing(self, names: Iterable[str]) -> Sequence[str]:
        if "dataset" in names:
            return []
        fix = "Add one that names the data file, or run your own code with --trainer or --command."
        return [f'there is no "dataset" column. {fix}']

    def asks_for_work(self, names: Iterable[str]) -> bool:
        return any(name != "name" for name in names)

    def seed_for_repeats(self) -> str | None:
        return None

    def work(self, values: Mapping[str, Value], seed: int) -> Work:
        params = {**_DEFAULTS, **values, "seed": seed}
        if "units" not in values and "hidden" in values:
            params["units"], params["hidden"] = values["hidden"], None
        faults = {}
        if isinstance(number := params["model"], int):
            params["model"], params["word2vec"] = parameters.MODEL_NUMBERS[number]
            if values.get("word2vec", params["word2vec"]) != params["word2vec"]:
                faults["word2vec"] = (
                    f"model {number} already says whether to use word2vec. "
                    f"Empty the cell, or name the model {params['model']}."
                )
        settings = Settings.from_params(params)
        faults.update(settings.conflicts(filled=values))
        if params.get("split") and settings.test_share:
            faults["test_share"] = "split already says which rows are the test. Empty this cell."
        try:
            prepared = self._prepare(params)
            training, validation = self._count_windows(prepared, settings)
        except WorkError as error:
            raise WorkError(dict(error.faults) | faults) from None
        if faults:
            raise WorkError(faults)
        self._compare_windows(str(params["dataset"]), validation)
        # A default that this model has no use for would be refused when the results are the grid.
        params |= {name: None for name, _ in settings.conflicts(filled=params)}
        identity = {
            name: value for name, value in vars(settings).items() if name in _DEFAULTS or value
        }
        return Work(
            params,
            identity=[self._code, prepared.name, identity],
            cost=cost_of(settings, len(prepared.dataset.cell_names), training),
            data=prepared.name,
            series=content_id([prepared.name, identity | {"epochs": None}]),
            program=_program(prepared.name, settings.network_only()),
        )

    def leave_out(self, values: Mapping[str, Value]) -> None:
        pass

    def inputs(self) -> Inputs:
        """Even a dataset in S3 is checked and prepared here, and is far smaller for it."""
        files = {name: Path(path) for name, path in self._datasets.files().items()}
        digests = {name: path.stem for name, path in files.items()}
        return Inputs(files, builtin={**digests, BUILTIN_TRAINER: str(NUMBERS_VERSION)})

    def _prepare(self, params: Mapping[str, Value]) -> PreparedDataset:
        if params["dataset"] is None:
            raise WorkError({"dataset": "the dataset is empty. Name its file in each row."})
        prepared = self._datasets.prepare(
            str(params["dataset"]), DatasetOptions.from_params(params)
        )
        if isinstance(prepared, InputError):
            message = " ".join(prepared.problems)
            # A dataset's fault is reported once, not again for each of the rows that use it.
            column = prepared.option if isinstance(prepared, OptionError) else "dataset"
            faults = {} if message in self._reported else {column: message}
            self._reported.add(message)
            raise WorkError(faults)
        return prepared

    def _count_windows(self, prepared: PreparedDataset, settings: Settings) -> tuple[int, int]:
        """How many windows train and validate, given that each part has some."""
        key = (prepared.name, settings.n_steps, settings.test_share)
        if key not in self._windows:
            split = Split.of(prepared.dataset, settings)
            if prepared.dataset.marks is not None and (problem := split.problem()):
                raise WorkError({"split": problem})
            self._windows[key] = (len(split.training), len(split.validation), len(split.test))
        training, validation, test = self._windows[key]
        if not training:
            raise WorkError(
                {
                    "n_steps": f"no user of the dataset has enough rows to train on windows of "
                    f"{settings.n_steps}. Lower n_steps, or use a longer dataset."
                }
            )
        if not validation or (settings.test_share and not test):
            part = "test" if validation else "validate"
            raise WorkError({"test_share": f"this share leaves no row to {part} on. Change it."})
        if empty := prepared.empty_features:
            problem = (
                f"{quoted(empty[0])} is empty in all rows that train. Take it out of features."
            )
            raise WorkError({"features": problem})
        return training, validation

    def _compare_windows(self, dataset: str, validation: int) -> None:
        if not math.isclose(
            validation, self._first_windows.setdefault(dataset, validation), rel_tol=0.02
        ):
            self._findings.notice(
                f"The rows that use {quoted(dataset)} are scored on different windows, so their "
                "figures are not strictly comparable. Compare each with its own baselines."
            )


@lru_cache(maxsize=1024)
def _program(dataset: str, settings: Settings) -> str:
    return content_id([dataset, vars(settings)])
