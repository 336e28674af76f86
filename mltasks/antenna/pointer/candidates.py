"""The cells that might follow each row, and the counts that speak for each of them."""

from collections.abc import Iterator, Sequence

import numpy as np

from mltasks.antenna.data.dataset import Array, Integers
from mltasks.antenna.pointer.history import COUNT_RULES, Counted, PhoneHistory, scaled
from mltasks.antenna.pointer.tables import in_chunks, table_of

CANDIDATES = 24


def candidate_table(history: PhoneHistory, last_rows: Integers) -> Iterator[Array]:
    """For each row: its `candidates`, the `counts` of each, and what is known of the `window`."""
    counted = [history.count(rule) for rule in COUNT_RULES]
    for chunk in in_chunks(len(last_rows)):
        rows = last_rows[chunk]
        candidates = _candidates(history, counted, rows)
        of_candidate: list[Array] = []
        of_window = list(_window_inputs(history, rows))
        for each in counted:
            evidence = each.evidence(rows, candidates)
            of_candidate += [
                scaled(evidence.counts),
                evidence.shares,
                (evidence.ages > 0) / np.sqrt(np.maximum(evidence.ages, 1)),
            ]
            of_window.append(scaled(evidence.totals))
        yield table_of(
            candidates=candidates.astype(np.int32),
            counts=np.stack(of_candidate, axis=-1, dtype=np.float16),
            window=np.stack(of_window, axis=-1, dtype=np.float32),
        )


def _candidates(history: PhoneHistory, counted: Sequence[Counted], rows: Integers) -> Integers:
    """The present cell, then the rules' proposals in turn, without repeats and padded with -1."""
    proposals, ranks = [history.dataset.cells[rows, None]], [np.zeros(1)]
    for rule, each in zip(COUNT_RULES, counted, strict=True):
        proposals.append(each.latest(rows, rule.proposes))
        ranks.append(np.linspace(0, 1, rule.proposes, endpoint=False))
    cells = np.hstack(proposals)[:, np.argsort(np.concatenate(ranks), kind="stable")]

    by_cell = np.argsort(cells, axis=1, kind="stable")
    repeats = np.diff(np.take_along_axis(cells, by_cell, axis=1), axis=1, prepend=-1) == 0
    unwanted = np.empty_like(repeats)
    np.put_along_axis(unwanted, by_cell, repeats, axis=1)
    kept = np.argsort(unwanted, axis=1, kind="stable")[:, :CANDIDATES]
    return np.take_along_axis(np.where(unwanted, -1, cells), kept, axis=1)


def _window_inputs(history: PhoneHistory, rows: Integers) -> Iterator[Array]:
    """How often the phone moves, how long it has stayed, and the time of day and of the week."""
    times, positions, moves = history.times, history.dataset.positions[rows], history.moves
    for span in (np.minimum(positions, 16), positions):
        yield (moves[rows] - moves[rows - span]) / (span + 1)
    yield scaled(rows - history.arrivals[rows])
    yield scaled((times[rows] - times[history.arrivals[rows]]) / 1000)
    yield from (np.sin(history.angles[rows]), np.cos(history.angles[rows]))
    yield history.weekdays[rows] >= 5
