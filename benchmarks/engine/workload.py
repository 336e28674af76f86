"""The trial that every contender runs. It times itself, so no contender's own clock is trusted."""

import time
from collections.abc import Mapping


def train(params: Mapping[str, float]) -> dict[str, float]:
    began = time.time()
    if params["epochs"]:
        time.sleep(params["epochs"] * params["width"] * params["unit"])
    return {"began": began, "ended": time.time()}
