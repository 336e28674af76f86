"""The example's analysis, timing itself. It runs in a folder with the example's files."""

import time
from typing import Any

from analyse import analyse  # type: ignore[import-not-found]


def timed(params: dict[str, Any], trial: Any) -> dict[str, float]:
    began, cpu = time.time(), time.process_time()
    counts: dict[str, float] = analyse(params, trial)
    return counts | {"cpu": time.process_time() - cpu, "began": began, "ended": time.time()}
