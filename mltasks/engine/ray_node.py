"""One node of a Ray, as a sweep knows it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from mltasks.engine.policy.capacity import Resources
from mltasks.engine.worker.slot_config import SlotConfig
from mltasks.record import Attempt, Machine

# For tasks and actors that only move files, and must not wait behind the trials.
BESIDE_TRIALS: dict[str, Any] = {"num_cpus": 0, "enable_task_events": False}


@dataclass
class RayNode:
    id: str
    machine: Machine
    set_up: Any = None  # The latest call that sets it up, unless it is the head.
    config: SlotConfig | None = None  # Set once the node is ready for trials.
    lag: float = math.inf  # The head's clock minus the node's, at most.
    is_draining: bool = False
    retry_at: float | None = None  # When to try again to set it up.
    recovering: int = 0  # The results that it kept, and that are still on their way.
    journaled: list[Attempt] = field(default_factory=list)  # It may delete their files.

    @property
    def strategy(self) -> NodeAffinitySchedulingStrategy:
        return NodeAffinitySchedulingStrategy(self.id, soft=False)

    def call(self, task: Any, *arguments: object) -> Any:
        return task.options(scheduling_strategy=self.strategy).remote(*arguments)

    def used(self, free: Mapping[str, float]) -> Resources:
        """Given what Ray has free here."""
        whole = self.machine
        cpus, gpus, memory = (free.get(name, 0) for name in ("CPU", "GPU", "memory"))
        return Resources(whole.cpus - cpus, whole.gpus - gpus, whole.memory - int(memory))


def machine_of(found: Mapping[str, Any], slots: int | None) -> Machine:
    """From an entry of `ray.nodes()`."""
    resources = found["Resources"]
    cpus = resources.get("CPU", 0)
    return Machine(
        name=found["NodeName"],
        cpus=cpus,
        gpus=resources.get("GPU", 0),
        memory=int(resources.get("memory", 0)),
        slots=slots or max(1, int(cpus)),
    )
