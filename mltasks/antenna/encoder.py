"""Turns a dataset's windows into a model's inputs and labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from numpy.typing import NDArray

from mltasks.antenna import row_inputs
from mltasks.antenna.cache import NodeCache
from mltasks.antenna.data.dataset import Array, Dataset, Integers
from mltasks.antenna.examples import Examples, Source, in_windows
from mltasks.antenna.pointer.candidates import CANDIDATES
from mltasks.antenna.pointer.inputs import CandidateInputs
from mltasks.antenna.settings import MOST_CELLS_WITH_COPY, Settings
from mltasks.antenna.split import Part

_KEPT_BACK_ONE_IN = 10


def vocabulary_of(dataset: Dataset, settings: Settings) -> list[str]:
    """The training part's cells in order of appearance, which no later row can change."""
    if settings.model == "pointer":
        return []
    cells, first, counts = np.unique(
        dataset.cells[dataset.training], return_index=True, return_counts=True
    )
    kept = np.lexsort((first, -counts))[: MOST_CELLS_WITH_COPY if settings.copy else None]
    return [dataset.cell_names[cell] for cell in cells[kept[np.argsort(first[kept])]]]


@dataclass(frozen=True)
class Encoder:
    dataset: Dataset
    settings: Settings
    vocabulary: Sequence[str]
    cache: NodeCache | None = None

    def encode(self, part: Part) -> Examples:
        """Of other users' rows, only those that are visible from this part are used."""
        dataset, last_rows, is_new = self.dataset, part.targets - 1, self._new_to_plain(part)
        candidates, sources = self._inputs(part, is_new)
        is_known = self._tokens < len(self.vocabulary)
        unknown = np.count_nonzero(~is_known[np.unique(dataset.cells[part.visible])])
        left_over = unknown - ((candidates >= 0) & ~is_known[candidates]).sum(axis=1)
        return Examples(
            sources,
            candidates,
            dataset.cell_names,
            self.vocabulary,
            labels=self._labels(part, candidates),
            plain_labels=np.where(is_new, -1, self._tokens[dataset.next_cells[last_rows]]),
            present=self._outputs(dataset.cells[last_rows], candidates),
            left_over=np.maximum(left_over, 1),
        )

    def _inputs(self, part: Part, is_new: NDArray[np.bool_]) -> tuple[Array, dict[str, Source]]:
        """Each window's candidates, and the network's inputs."""
        dataset, settings = self.dataset, self.settings
        of_rows = partial(in_windows, dataset, part, settings.n_steps)
        sources = {"cells": of_rows(self._tokens[dataset.cells])} if self.vocabulary else {}
        if dataset.features:
            sources["features"] = of_rows(self._features)
        if not settings.has_candidates:
            return np.empty((len(part), 0), np.int32), sources
        inputs = CandidateInputs(dataset, part, settings.n_steps, self.cache)
        if not settings.copy:
            return inputs.candidates, sources | inputs.of_pointer()
        tokens = np.append(self._tokens, np.int32(len(self.vocabulary)))  # The last is for padding.
        sources["candidate_cells"] = lambda windows: tokens[inputs.candidates[windows]]
        sources["is_new"] = lambda windows: is_new[windows, None].astype(np.float32)
        return inputs.candidates, sources | inputs.of_copy()

    @cached_property
    def _tokens(self) -> Array:
        """For each cell, its place in the vocabulary, or else the vocabulary's length."""
        index = {name: number for number, name in enumerate(self.vocabulary)}
        return np.array([index.get(name, len(index)) for name in self.dataset.cell_names], np.int32)

    @cached_property
    def _features(self) -> Array:
        return row_inputs.features(self.dataset)

    def _new_to_plain(self, part: Part) -> NDArray[np.bool_]:
        """The windows that the plain model within `copy` does not learn.

        Of the training part, those are the last tenth of each user's. Remainders are carried from
        user to user, so that short ones have their share.
        """
        if not part.trains:
            return np.ones(len(part), np.bool_)
        users = self.dataset.users[part.targets]
        start, stop = (np.searchsorted(users, users, side) for side in ("left", "right"))
        kept_back = stop // _KEPT_BACK_ONE_IN - start // _KEPT_BACK_ONE_IN
        return np.asarray(stop - np.arange(len(users)) <= kept_back)

    def _outputs(self, cells: Integers, candidates: Array) -> Integers:
        """The output that names each window's cell, or -1."""
        tokens = self._tokens[cells].astype(np.int64)
        outputs = np.where(tokens < len(self.vocabulary), candidates.shape[1] + tokens, -1)
        windows, places = np.nonzero(candidates == cells[:, None])
        outputs[windows] = places
        return outputs

    def _labels(self, part: Part, candidates: Array) -> Integers:
        next_cells = self.dataset.next_cells[part.targets - 1]
        labels = self._outputs(next_cells, candidates)
        if self.settings.has_candidates:
            # Every training target is in the vocabulary, unlike those to come. A cell's first
            # row therefore counts as that of an unknown one, which teaches how likely those are.
            training = np.flatnonzero(self.dataset.training)
            first = training[np.unique(self.dataset.cells[training], return_index=True)[1]]
            is_first = (labels >= CANDIDATES) & np.isin(part.targets, first)
            labels[is_first | (labels < 0)] = CANDIDATES + len(self.vocabulary)
        return np.where(next_cells < 0, -1, labels)
