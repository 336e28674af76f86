"""What a model has to beat: three predictors that need no training run."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mltasks.antenna.data.dataset import Dataset, Integers
from mltasks.antenna.scores import Scorer
from mltasks.antenna.split import Part


@dataclass(frozen=True)
class Baselines:
    """Figures on the same windows as a model's."""

    repeat_last: float
    markov: float
    markov_online: float
    # Each of these is the best that any of the three reaches.
    baseline_move_accuracy: float | None
    baseline_handover_accuracy: float | None
    baseline_log_loss: float

    @property
    def accuracies(self) -> dict[str, float]:
        return {name: getattr(self, name) for name in ("repeat_last", "markov", "markov_online")}


class _Outcome(NamedTuple):
    is_hit: bool
    is_handover_hit: bool  # Whether the first choice among the other cells is right.
    probability: float  # Of the true cell.


def baselines(dataset: Dataset, part: Part, *, after: Part | None = None) -> Baselines:
    """Score them on a part that is not empty.

    The online model first learns what it can of the part that this one comes `after`. It learns
    the rest of that, and the rows that are only history, as it passes them.
    """
    scorer, training = Scorer.of(dataset, part), dataset.targets(dataset.training, 1)
    stays = int((dataset.cells[training] == dataset.cells[training - 1]).sum())
    chain = _MarkovChain(stay=(stays + 1) / (len(training) + 2), cells=scorer.cells)
    steps = list(_steps(dataset, part.targets))

    repeating = [chain.outcome(*step) for step in steps]  # It has learnt nothing yet.
    chain.learn(_steps(dataset, training))
    fixed = [chain.outcome(*step) for step in steps]
    is_target = np.isin(np.arange(len(dataset)), part.targets)
    earlier = part.targets[:0] if after is None else after.targets
    is_late = dataset.follows(is_target)[earlier]
    chain.learn(_steps(dataset, earlier[~is_late]))
    history = dataset.targets(dataset.history_only, 1)
    rows = np.sort(np.concatenate([part.targets, earlier[is_late], history]))
    online = []
    for step, is_scored in zip(_steps(dataset, rows), is_target[rows], strict=True):
        if is_scored:
            online.append(chain.outcome(*step))
        chain.learn([step])

    hits, handover_hits, probabilities = np.array([repeating, fixed, online]).transpose(2, 0, 1)
    repeat_last, markov, markov_online = hits.mean(axis=1).tolist()
    on_moves, on_handovers = (
        scorer.on_moves(each[np.argmax(each[:, scorer.moves].sum(axis=1))])
        for each in (hits, handover_hits)
    )
    log_loss = min(map(scorer.log_loss, probabilities))
    return Baselines(repeat_last, markov, markov_online, on_moves, on_handovers, log_loss)


def _steps(dataset: Dataset, targets: Integers) -> Iterable[tuple[int, int]]:
    return zip(dataset.cells[targets - 1].tolist(), dataset.cells[targets].tolist(), strict=True)


class _MarkovChain:
    """Predicts a cell's most frequent successor; of equals, the one that was seen first.

    Its probabilities have Witten-Bell smoothing: the more kinds of successor a cell has had, the
    more they lean on the plain chance of staying, with the rest spread over all other cells.
    """

    def __init__(self, stay: float, cells: int) -> None:
        self._stay, self._leave = stay, (1 - stay) / max(1, cells - 1)
        self._ranks: dict[tuple[int, int], tuple[int, int]] = {}  # Count, then earliest.
        self._best: dict[int, int] = {}
        self._best_other: dict[int, int] = {}
        self._totals: Counter[int] = Counter()
        self._kinds: Counter[int] = Counter()

    def learn(self, steps: Iterable[tuple[int, int]]) -> None:
        for cell, successor in steps:
            count, first_seen = self._ranks.get((cell, successor), (0, -len(self._ranks)))
            rank = self._ranks[cell, successor] = (count + 1, first_seen)
            self._totals[cell] += 1
            self._kinds[cell] += not count
            for best in (self._best,) if successor == cell else (self._best, self._best_other):
                if rank > self._ranks[cell, best.setdefault(cell, successor)]:
                    best[cell] = successor

    def outcome(self, cell: int, successor: int) -> _Outcome:
        count, _ = self._ranks.get((cell, successor), (0, 0))
        kinds = self._kinds.get(cell, 1)
        prior = self._stay if successor == cell else self._leave
        return _Outcome(
            self._best.get(cell, cell) == successor,
            self._best_other.get(cell) == successor,
            (count + kinds * prior) / (self._totals.get(cell, 0) + kinds),
        )
