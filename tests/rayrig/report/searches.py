"""Sweeps whose parameters have known effects."""

import math
import random

from tests.rayrig.report.records import attempt, record


def swept(outcomes, goal="loss"):
    """From pairs of parameters and what `attempt` takes, among that the trial's `seconds`."""
    attempts = []
    for row, (_, given) in enumerate(outcomes):
        others = {name: value for name, value in given.items() if name != "seconds"}
        start = 100 * row
        attempts.append(attempt(row, "a", 0, start, start + given.get("seconds", 1), **others))
    return record(attempts, params=dict(enumerate(params for params, _ in outcomes)), goal=goal)


def diverging():
    """Gradient descent on a parabola, which a step of 10 takes to 1.3e39 and 2.4e96."""
    grid = [{"lr": lr, "epochs": epochs} for lr in (0.001, 0.01, 0.1, 1, 10) for epochs in (20, 50)]
    return [(each, {"loss": 9 * (1.0 - each["lr"]) ** (2 * each["epochs"])}) for each in grid]


def random_search(count, seed=0):
    """`lr` matters most, with its optimum in the middle, then `optimizer`. The others do not."""
    draw, outcomes = random.Random(seed), []
    for _ in range(count):
        params = {
            "dropout": draw.random(),
            "tag": f"t{draw.randrange(count)}",
            "group": f"g{draw.randrange(count // 3 + 1)}",
            "optimizer": draw.choice(["adam", "sgd"]),
            "lr": 10 ** draw.uniform(-5, -1),
        }
        loss = (math.log10(params["lr"]) + 3) ** 2 + (params["optimizer"] == "sgd")
        outcomes.append((params, {"loss": 1 + loss + draw.gauss(0, 0.1)}))
    return outcomes
