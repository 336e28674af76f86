"""Where each candidate lies from the phone, if some features are coordinates."""

from collections.abc import Iterator, Mapping

import numpy as np

from mltasks.antenna.data.coordinates import CoordinatePair, coordinate_pairs
from mltasks.antenna.data.dataset import Array, Integers
from mltasks.antenna.pointer.history import PhoneHistory
from mltasks.antenna.pointer.tables import in_chunks

_HEADINGS = (1, 3)  # Each is taken over so many changes of position.


def geometry_table(
    history: PhoneHistory, last_rows: Integers, candidates: Integers
) -> Iterator[Array]:
    """For each row and candidate: how far it is, and how well in line with the phone's heading.

    A candidate is where some phone was when it last used that cell. Unknown numbers are NaN.
    """
    features = history.dataset.features
    tracks = [_Track(history, features, pair) for pair in coordinate_pairs(list(features))]
    for chunk in in_chunks(len(last_rows)):
        rows = last_rows[chunk]
        columns: list[Array] = []
        for of_cells in tracks:
            places = of_cells.places(rows, candidates[chunk].astype(np.int64))
            for of_phone in tracks:
                if of_phone.is_in_degrees == of_cells.is_in_degrees:
                    columns += of_phone.describe(rows, places)
        yield np.stack(columns, axis=-1, dtype=np.float16)


class _Track:
    """The points that one pair of columns gives, as complex numbers: east + north * 1j."""

    def __init__(
        self, history: PhoneHistory, features: Mapping[str, Array], pair: CoordinatePair
    ) -> None:
        self.is_in_degrees = pair.is_in_degrees
        points = features[pair.east] + 1j * features[pair.north]
        is_known = ~np.isnan(points)
        self._sightings = history.sightings(is_known)
        self._points = np.append(points, np.nan)  # For a row of -1.
        self._latest = history.dataset.latest(is_known)
        # For each row, the last one at which its phone was somewhere else.
        before = history.dataset.before(self._latest)
        has_moved = is_known & (points != self._points[before])
        self._elsewhere = np.append(np.append(before, -1)[history.dataset.latest(has_moved)], -1)

    def places(self, rows: Integers, candidates: Integers) -> Array:
        return self._points[self._sightings.last_rows(rows, candidates)]

    def describe(self, rows: Integers, places: Array) -> Iterator[Array]:
        here, earlier = self._points[self._latest[rows], None], rows
        ways = self._way(here, places)
        distances = np.where(ways == 0, np.nan, np.abs(ways))
        yield from (ways == 0, np.log(distances))
        for changes in range(1, max(_HEADINGS) + 1):
            earlier = self._elsewhere[earlier]
            if changes in _HEADINGS:
                heading = -self._way(here, self._points[earlier, None])
                length = np.where(heading == 0, np.nan, np.abs(heading))
                yield (ways * heading.conj()).real / (distances * length)
                yield np.log(distances / length)

    def _way(self, start: Array, end: Array) -> Array:
        way: Array = end - start
        if self.is_in_degrees:
            east = ((way.real + 180) % 360 - 180) * np.cos(np.radians(start.imag))
            way = east + 1j * way.imag
        return way
