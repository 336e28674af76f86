"""Which of the rows' combinations become trials: all of them, or a sample."""

import random
from collections.abc import Sequence

from mltasks.planning.findings import Findings
from mltasks.planning.rows import GridRow

MOST_TRIALS = 1_000_000


def choose(
    grid_rows: Sequence[GridRow], sample: int | None, findings: Findings
) -> list[Sequence[int]]:
    """The numbers of each row's combinations to run."""
    sizes = [grid_row.combinations for grid_row in grid_rows]
    counts = sizes if sample is None else _shares(sizes, sample)
    trials = [count * grid_row.repeats for count, grid_row in zip(counts, grid_rows, strict=True)]
    if sum(trials) > MOST_TRIALS:
        largest = max(trials)
        findings.problem(
            grid_rows[trials.index(largest)].row,
            None,
            f"this row expands to {largest:,} trials and the grid to {sum(trials):,}, but "
            f"{MOST_TRIALS:,} is the most. Use fewer values, or draw some with --sample N.",
        )
        return [() for _ in grid_rows]
    return [
        range(size) if count == size else _draw(size, count)
        for size, count in zip(sizes, counts, strict=True)
    ]


def _shares(sizes: Sequence[int], sample: int) -> list[int]:
    """Share the sample evenly among the rows, so that a huge row crowds out no small one."""
    order = list(range(len(sizes)))
    random.Random(0).shuffle(order)
    shares = [0] * len(sizes)
    while sample and order:
        each = max(sample // len(order), 1)
        for row in order:
            taken = min(each, sizes[row] - shares[row], sample)
            shares[row] += taken
            sample -= taken
        order = [row for row in order if shares[row] < sizes[row]]
    return shares


def _draw(size: int, count: int) -> list[int]:
    """The start of a shuffle, so that a larger sample keeps the trials of a smaller one."""
    generator = random.Random(size)
    moved: dict[int, int] = {}
    drawn = []
    for position in range(count):
        pick = generator.randrange(position, size)
        drawn.append(moved.get(pick, pick))
        moved[pick] = moved.pop(position, position)
    return sorted(drawn)
