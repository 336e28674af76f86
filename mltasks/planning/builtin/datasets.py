"""The datasets that a grid names, each prepared once for all the trials that use it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from platformdirs import user_cache_path

from mltasks.antenna.data.dataset import Dataset
from mltasks.antenna.data.options import DatasetOptions
from mltasks.antenna.data.reader import DatasetReader
from mltasks.planning.findings import Findings
from mltasks.planning.folders import find_in_any_case
from mltasks.s3.address import address_of
from mltasks.s3.copies import local_data, origin_of
from mltasks.s3.finder import S3Finder
from rayrig_common.errors import InputError
from rayrig_common.files import atomic_write
from rayrig_common.messages import quoted
from rayrig_common.text import missing_file_hint

_SUBFOLDER = "Datasets"


@dataclass(frozen=True)
class PreparedDataset:
    name: str  # Among the shipped files. It is a hash of the content.
    dataset: Dataset

    @cached_property
    def empty_features(self) -> list[str]:
        """Those that a model could learn nothing from."""
        return self.dataset.empty_features(self.dataset.training)


class Datasets:
    def __init__(self, folders: Sequence[Path], findings: Findings) -> None:
        self._folders = folders
        self._findings = findings
        self._in_s3 = S3Finder(folders)
        self._readers: dict[Path, DatasetReader] = {}
        self._prepared: dict[tuple[str, DatasetOptions], PreparedDataset | InputError] = {}

    def prepare(self, name: str, options: DatasetOptions) -> PreparedDataset | InputError:
        if (name, options) not in self._prepared:
            try:
                self._prepared[name, options] = self._read(self._find(name), options)
            except InputError as error:
                self._prepared[name, options] = error
        return self._prepared[name, options]

    def files(self) -> dict[str, str]:
        """Save the datasets in the user's cache, from where they are shipped."""
        datasets = {
            p.name: p.dataset for p in self._prepared.values() if isinstance(p, PreparedDataset)
        }
        folder = user_cache_path("rayrig")
        try:
            return {name: str(_saved(dataset, folder / name)) for name, dataset in datasets.items()}
        except OSError as error:
            raise InputError(
                f"{folder}: cannot save the prepared datasets: {error.strerror}. "
                "Make room there, or set XDG_CACHE_HOME to another folder."
            ) from None

    def _find(self, name: str) -> Path:
        relative = Path(name.replace("\\", "/"))
        if relative.parts[:1] == ("~",):
            relative = relative.expanduser()
        beside = (
            self._in_s3.beside_grid(str(place)) for place in (relative, _SUBFOLDER / relative)
        )
        if address := address_of(name) or next(filter(None, beside), None):
            return local_data(str(address))
        for folder in self._folders:
            for place in (relative, _SUBFOLDER / relative):
                if (path := find_in_any_case(folder, place)) and path.is_file():
                    return path
        folder = self._folders[-1]
        hint = missing_file_hint(folder / relative) or missing_file_hint(
            folder / _SUBFOLDER / relative
        )
        shown = origin_of(folder) or folder
        where = "" if relative.is_absolute() else f" in {shown} or its {_SUBFOLDER} folder"
        raise InputError(f"there is no dataset {quoted(name)}{where}.{hint}")

    def _read(self, path: Path, options: DatasetOptions) -> PreparedDataset:
        path = path.resolve()
        if path not in self._readers:
            self._readers[path] = DatasetReader(path)
        loaded = self._readers[path].read(options)
        self._findings.notice(*loaded.notices)
        return PreparedDataset(f"datasets/{loaded.dataset.digest()[:24]}.npz", loaded.dataset)


def _saved(dataset: Dataset, path: Path) -> Path:
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        # Another launcher may be about to ship this very file, so it appears whole or not at all.
        with atomic_write(path) as draft:
            dataset.save(draft)
    return path
