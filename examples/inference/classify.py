"""Batch inference with Ray Data: read, preprocess, classify in a pool of actors, write Parquet."""

import math
import os
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.parquet as parquet
import ray
import resnet
from PIL import Image, ImageOps

SUFFIXES = (".jpg", ".jpeg", ".png")

_RESIZED = 256  # The shorter side, before the middle is cut out.
# Actors that took whole cores could take them all, and then no image would ever be read.
_ACTOR_CPUS, _READER_CPUS = 0.75, 0.25

Batch = dict[str, np.ndarray]


def classify(params: dict[str, Any], trial: Any) -> dict[str, int]:
    """`data` is a folder of images. rayrig turns an s3:// address there into one."""
    ray.init()
    actors, resources = params["concurrency"], ray.cluster_resources()
    if actors > resources["CPU"]:
        raise ValueError(f"a concurrency of {actors} is more than the {resources['CPU']:g} cores")
    predictions = (
        listing(params["data"], params["batch_size"])
        .map(preprocess, num_cpus=_READER_CPUS)
        .map_batches(
            Classifier,
            fn_constructor_args=[params["model"]],
            batch_size=params["batch_size"],
            compute=ray.data.ActorPoolStrategy(size=actors),
            num_cpus=_ACTOR_CPUS,
            num_gpus=min(1, resources.get("GPU", 0) // actors),
        )
    )
    return {"items": write(predictions, trial.dir / "predictions.parquet")}


def listing(folder: str, per_block: int) -> ray.data.Dataset:
    """Each node has its own copy of the folder, so the paths have to stay relative."""
    paths = [path for path in sorted(Path(folder).rglob("*")) if path.suffix.lower() in SUFFIXES]
    if not paths:
        raise FileNotFoundError(f"{folder} holds no image of the kinds {', '.join(SUFFIXES)}")
    rows = [{"path": str(path)} for path in paths]
    return ray.data.from_items(rows, override_num_blocks=math.ceil(len(rows) / per_block))


def preprocess(row: dict[str, Any]) -> dict[str, Any]:
    with Image.open(row["path"]) as file:
        image = ImageOps.exif_transpose(file).convert("RGB")
    width, height = (side * _RESIZED // min(image.size) for side in image.size)
    left, top = (width - resnet.SIDE) // 2, (height - resnet.SIDE) // 2
    resized = np.asarray(image.resize((width, height), Image.Resampling.BICUBIC))
    pixels = resized[top : top + resnet.SIDE, left : left + resnet.SIDE]
    return {"path": row["path"], "pixels": pixels}


class Classifier:
    """Loads the network once, then takes batch after batch."""

    def __init__(self, model: str) -> None:
        os.environ.update(TF_NUM_INTRAOP_THREADS="1", TF_NUM_INTEROP_THREADS="1")
        self._network, names = resnet.load(Path(model))
        self._names = np.array(names)

    def __call__(self, batch: Batch) -> Batch:
        chances = self._network.predict_on_batch(batch["pixels"].astype("float32"))
        labels = self._names[chances.argmax(axis=1)]
        return {"path": batch["path"], "label": labels, "probability": chances.max(axis=1)}


def write(predictions: ray.data.Dataset, path: Path) -> int:
    """Streams through this process, since `write_parquet` would leave a part on each node."""
    tables = iter(predictions.iter_batches(batch_format="pyarrow", batch_size=10_000))
    first = next(tables)
    with parquet.ParquetWriter(path, first.schema) as writer:
        writer.write_table(first)
        for table in tables:
            writer.write_table(table)
    return parquet.read_metadata(path).num_rows
