"""A trained model on disk: a plain Keras file, and a JSON file of its settings and cells."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from mltasks.plan import Value
from rayrig_common.errors import InputError

MODEL_FILE = "model.keras"


@dataclass(frozen=True)
class ModelCard:
    """How a model was trained, and the cell that each of its outputs stands for."""

    params: Mapping[str, Value]
    vocabulary: Sequence[str]  # Empty for the pointer model, which has none.
    offsets: bool = False  # Whether it learnt the time of day from stamps with offsets from UTC.
    other_times: bool = False  # Whether columns with less usual names could give it the times.
    features: Sequence[str] = ()  # Their columns' names, which tell coordinates from the rest.

    def write(self, model_file: Path) -> None:
        model_file.with_suffix(".json").write_text(json.dumps(asdict(self)), encoding="utf-8")

    @classmethod
    def read(cls, model_file: Path) -> "ModelCard":
        path = model_file.with_suffix(".json")
        try:
            return cls(**json.loads(path.read_bytes()))
        except (OSError, ValueError, TypeError):
            raise InputError(
                f"{path} is missing or damaged, and holds the model's settings and vocabulary. "
                f"Copy it from the trial's folder, with {model_file.name}."
            ) from None
