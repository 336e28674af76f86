"""Tells Ray's own autoscaler of the trials that wait, since slots take none of Ray's resources."""

from collections import Counter
from collections.abc import Collection, Iterable
from typing import Any

import ray

from mltasks.plan import Needs

_MOST_OF_A_KIND = 256
_place_holder: Any = ray.remote(max_retries=0)(lambda: None)


class Demand:
    """For each waiting trial, an empty task that only a new node can run. All end with the job."""

    def __init__(self) -> None:
        self._nodes: set[str] = set()
        self._calls: dict[Needs, list[Any]] = {}

    def update(self, waiting: Iterable[Needs], nodes: Collection[str]) -> None:
        """`nodes` are the ids of those that are alive."""
        if set(nodes) != self._nodes:
            self._nodes = set(nodes)
            self._keep(Counter())
        self._keep(Counter(needs for needs in waiting if needs.node is None))

    def _keep(self, wanted: Counter[Needs]) -> None:
        for needs in wanted.keys() | self._calls.keys():
            calls, count = self._calls.setdefault(needs, []), min(wanted[needs], _MOST_OF_A_KIND)
            while len(calls) > count:
                ray.cancel(calls.pop())
            calls += (self._ask_for(needs) for _ in range(count - len(calls)))

    def _ask_for(self, needs: Needs) -> Any:
        return _place_holder.options(
            num_cpus=needs.cpus or 1,
            num_gpus=needs.gpus,
            memory=needs.memory,
            label_selector={"ray.io/node-id": f"!in({','.join(self._nodes)})"},
        ).remote()
