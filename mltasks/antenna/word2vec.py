"""The vectors that an embedding may start from."""

from collections.abc import Sequence

import numpy as np

from mltasks.antenna.data.dataset import Array, Dataset


def cell_vectors(dataset: Dataset, vocabulary: Sequence[str], size: int, seed: int) -> Array:
    """Skip-gram vectors from the training part, with a last row of zeros for unknown cells."""
    from gensim.models.word2vec import MAX_WORDS_IN_BATCH, Word2Vec

    rows = np.flatnonzero(dataset.training)
    # A sentence starts with each user, after rows that do not train, and wherever gensim would
    # silently cut a longer one off.
    is_start = (dataset.positions[rows] % MAX_WORDS_IN_BATCH == 0) | (np.diff(rows, prepend=-2) > 1)
    sentences = [
        [dataset.cell_names[cell] for cell in cells]
        for cells in np.split(dataset.cells[rows], np.flatnonzero(is_start)[1:])
    ]
    # More workers than one would make the result depend on their timing.
    model = Word2Vec(sentences, vector_size=size, sg=1, window=1, min_count=1, workers=1, seed=seed)
    return np.vstack([model.wv[list(vocabulary)], np.zeros(size, np.float32)])
