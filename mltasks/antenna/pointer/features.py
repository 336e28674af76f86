"""Windows as the pointer model takes them: candidate cells, each described by numbers."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from mltasks.antenna.data.dataset import Array, Dataset, Integers
from mltasks.antenna.pointer.counts import EventCounter
from mltasks.antenna.pointer.history import COUNT_RULES, DAY, PhoneHistory

CANDIDATES = 24

_ABSENT = -1e4  # Added to the score of a place in the list that holds no cell.
_WINDOWS_AT_ONCE = 4096


def describe(
    dataset: Dataset, last_rows: Integers, n_steps: int, visible: NDArray[np.bool_]
) -> list[Array]:
    """The candidates after each of these rows, followed by the network's three inputs."""
    history = PhoneHistory(dataset, visible)
    counters = [history.count(rule) for rule in COUNT_RULES]
    chunks = np.array_split(last_rows, len(last_rows) // _WINDOWS_AT_ONCE + 1)
    described = [_describe(history, counters, rows, n_steps) for rows in chunks]
    return [np.concatenate(arrays) for arrays in zip(*described, strict=True)]


def _describe(
    history: PhoneHistory,
    counters: Sequence[tuple[EventCounter, Integers]],
    rows: Integers,
    n_steps: int,
) -> tuple[Array, ...]:
    candidates = _candidates(history, counters, rows)
    window = history.dataset.windows(rows + 1, n_steps)
    of_candidate: list[Array] = [candidates == cells[:, None] for cells in window.T]
    of_window = list(_window_features(history, rows, n_steps))
    for counter, situations in counters:
        evidence = counter.evidence(situations[rows], history.turns[rows], candidates)
        of_candidate += [
            _scaled(evidence.counts),
            evidence.counts / (evidence.totals[:, None] + 1),
            (evidence.ages > 0) / np.sqrt(np.maximum(evidence.ages, 1)),
        ]
        of_window.append(_scaled(evidence.totals))
    return (
        candidates,
        np.stack(of_candidate, axis=-1, dtype=np.float16),
        np.stack(of_window, axis=-1, dtype=np.float32),
        np.where(candidates < 0, _ABSENT, 0).astype(np.float32),
    )


def _candidates(
    history: PhoneHistory, counters: Sequence[tuple[EventCounter, Integers]], rows: Integers
) -> Integers:
    """The present cell, then the rules' proposals in turn, without repeats and padded with -1."""
    proposals, ranks = [history.dataset.cells[rows, None]], [np.zeros(1)]
    for rule, (counter, situations) in zip(COUNT_RULES, counters, strict=True):
        proposals.append(counter.latest(situations[rows], history.turns[rows], rule.proposes))
        ranks.append(np.linspace(0, 1, rule.proposes, endpoint=False))
    cells = np.hstack(proposals)[:, np.argsort(np.concatenate(ranks), kind="stable")]

    by_cell = np.argsort(cells, axis=1, kind="stable")
    repeats = np.diff(np.take_along_axis(cells, by_cell, axis=1), axis=1, prepend=-1) == 0
    unwanted = np.empty_like(repeats)
    np.put_along_axis(unwanted, by_cell, repeats, axis=1)
    kept = np.argsort(unwanted, axis=1, kind="stable")[:, :CANDIDATES]
    return np.take_along_axis(np.where(unwanted, -1, cells), kept, axis=1)


def _window_features(history: PhoneHistory, rows: Integers, n_steps: int) -> Iterator[Array]:
    """The phone's recent pace, how long it has stayed, and the time of day and of the week."""
    times, positions = history.times, history.dataset.positions[rows]
    for back in range(n_steps):
        earlier = rows - np.minimum(back + 1, positions)
        yield _scaled((times[rows - back] - times[earlier]) / 1000)
        yield history.moved[rows - back]
    moves = np.cumsum(history.moved)
    for span in (np.minimum(positions, 16), positions):
        yield (moves[rows] - moves[rows - span]) / (span + 1)
    yield _scaled(rows - history.arrivals[rows])
    yield _scaled((times[rows] - times[history.arrivals[rows]]) / 1000)
    angle = 2 * np.pi * (history.clocks[rows] % DAY) / DAY
    yield from (np.sin(angle), np.cos(angle), history.weekdays[rows] >= 5)


def _scaled(amounts: Array) -> Array:
    """Counts and seconds, brought near the range from 0 to 1."""
    scaled: Array = np.log1p(amounts, dtype=np.float32) / 4
    return scaled
