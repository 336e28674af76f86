"""Fetches ResNet-50, makes some sample images, and sweeps the grid beside this file.

python examples/inference/run.py [any option of `rayrig sweep`, such as -i nodes.yml]
"""

import os
import sys
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from PIL import Image
from skimage import data

HERE = Path(__file__).parent
PHOTOGRAPHS = {
    "astronaut": data.astronaut,
    "cat": data.cat,
    "coffee": data.coffee,
    "rocket": data.rocket,
}


def fetch_model(folder: Path) -> None:
    """Nodes get it with the code, so they need no internet."""
    for name in ("config.json", "model.safetensors"):
        if not (folder / name).exists():
            hf_hub_download("microsoft/resnet-50", name, local_dir=folder)


def cut_images(folder: Path, each: int = 8) -> None:
    """Random parts of the photographs that come with scikit-image."""
    folder.mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng(0)
    for name, load in PHOTOGRAPHS.items():
        photograph = Image.fromarray(load())
        for number in range(each):
            margins = rng.uniform(0, 0.15, 4)
            box = np.abs([0, 0, 1, 1] - margins) * np.tile(photograph.size, 2)
            photograph.crop(tuple(box)).save(folder / f"{name}-{number}.jpg")


if __name__ == "__main__":
    fetch_model(HERE / "data" / "resnet-50")
    cut_images(HERE / "data" / "images")
    sweep = ["sweep", str(HERE / "grid.csv"), "--trainer", f"{HERE}/classify.py:classify"]
    options = ["--out", "runs/inference", *sys.argv[1:]]
    os.execv(sys.executable, [sys.executable, "-m", "rayrig", *sweep, *options])
