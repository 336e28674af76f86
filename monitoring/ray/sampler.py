"""Appends the nodes' metrics, as Ray's dashboard has them, to a file of JSON lines.

Runs by itself on Ray's head: `python sampler.py FILE`. A line maps node names to samples.
"""

import json
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

SECONDS = 2.5  # Ray measures every 5 s, and we cannot tell when, so ask twice as often.
MB = 2**20


def measures(node: dict[str, Any]) -> dict[str, float]:
    memory, available, *_ = node["mem"]
    read, written, *_ = node["diskIoSpeed"]
    sent, received = node["networkSpeed"]
    sample = {
        "time": node["now"],
        "cpu_percent": node["cpu"],
        "load": node["loadAvg"][0][0],
        "memory_used_mb": (memory - available) / MB,
        "memory_total_mb": memory / MB,
        "disk_read_mb_s": read / MB,
        "disk_write_mb_s": written / MB,
        "net_in_mb_s": received / MB,
        "net_out_mb_s": sent / MB,
    }
    if gpus := node.get("gpus"):
        sample["gpu_percent"] = sum(gpu["utilizationGpu"] or 0 for gpu in gpus) / len(gpus)
        sample["gpu_memory_mb"] = sum(gpu["memoryUsed"] for gpu in gpus)
    return {name: round(value, 3) for name, value in sample.items()}


def summaries() -> Iterator[list[dict[str, Any]]]:
    from ray.job_submission import JobSubmissionClient

    client = None
    while True:
        try:
            client = client or JobSubmissionClient()  # It knows the dashboard and its token.
            yield client._do_request("GET", "/nodes?view=summary").json()["data"]["summary"]
        except (OSError, ValueError, KeyError):
            yield []
        time.sleep(SECONDS)


def main(path: Path) -> None:
    previous: dict[str, float] = {}
    with path.open("a", buffering=1) as file:
        for nodes in summaries():
            line = {}
            for node in nodes:
                if "now" not in node or node["raylet"]["state"] != "ALIVE":
                    continue
                name = node["raylet"]["nodeName"]
                seconds = node["now"] - previous.get(name, node["now"] - 2 * SECONDS)
                if seconds > 0:
                    previous[name] = node["now"]
                    line[name] = measures(node) | {"seconds": round(min(seconds, 4 * SECONDS), 3)}
            file.write(json.dumps(line) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
