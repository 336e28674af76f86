"""A made-up dataset in the classic layout, for trying rayrig without data of one's own.

Phones commute along the streets of a square town that has an antenna at each crossing. The last
antenna alone does not tell which way a phone is heading and the last few do, so a sequence model
has something to learn that the baselines cannot.
"""

import csv
import random
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

HEADER = (
    "id", "user_id", "time", "cell_id", "signaldbm", "dow", "hour", "day", "month", "year",
    "workday",
)  # fmt: skip

# Two weeks before July, so that all days, workdays and term days differ in a longer dataset.
_FIRST_DAY = datetime(2024, 6, 17, tzinfo=UTC)
_TOWN_WIDTH = 10
_LINGER_CHANCE = 0.1
_STAYS = (1, 1, 1, 1, 2, 2, 3, 4, 5, 7)  # In rows, with a fading signal.
_GAP_CHANCE = 0.1

_Crossing = tuple[int, int]


def write_dataset(
    path: str | Path, *, users: int = 12, days: int = 21, seed: int = 0, fading: bool = False
) -> None:
    """Write about 17 rows for each user and day, as a workbook if `path` ends in .xlsx.

    With `fading`, phones stay on an antenna until its signal has become weak, which takes 2.5
    times as many rows. Only the signal, which has gaps, then tells when a phone will move.
    """
    path = Path(path)
    rows = [HEADER, *_rows(users, days, random.Random(seed), fading)]
    if path.suffix.lower() == ".xlsx":
        from openpyxl import Workbook

        workbook = Workbook(write_only=True)
        sheet = workbook.create_sheet("Synthetic trace")
        for row in rows:
            sheet.append(row)
        workbook.save(path)
    else:
        with path.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows(rows)


def _rows(
    users: int, days: int, rng: random.Random, fading: bool
) -> Iterator[tuple[int | None, ...]]:
    sightings = sorted(
        (time, user, crossing, left)
        for user in range(1, users + 1)
        for time, crossing, left in _sightings(days, rng, fading)
    )
    for number, (time, user, (x, y), left) in enumerate(sightings, start=1):
        cell = 1000 + x * _TOWN_WIDTH + y
        signal = _fading_signal(left, rng) if fading else rng.randint(-110, -60)
        calendar = (time.isoweekday(), time.hour, time.day, time.month, time.year)
        yield (number, user, int(time.timestamp()), cell, signal, *calendar, int(_is_workday(time)))


def _fading_signal(left: int, rng: random.Random) -> int | None:
    return None if rng.random() < _GAP_CHANCE else round(rng.gauss(-105 + 10 * left, 3))


def _sightings(
    days: int, rng: random.Random, fading: bool
) -> Iterator[tuple[datetime, _Crossing, int]]:
    """One phone's days: to work and back, or at weekends to one of its haunts.

    Each sighting says how many more there will be at that crossing.
    """
    town = [(x, y) for x in range(_TOWN_WIDTH) for y in range(_TOWN_WIDTH)]
    home = rng.choice(town)
    far = [(x, y) for x, y in town if 6 <= abs(x - home[0]) + abs(y - home[1]) <= 9]
    work, *favourites = rng.sample(far, 3)
    for day in range(days):
        midnight = _FIRST_DAY + timedelta(days=day)
        goal = work if _is_workday(midnight) else rng.choice(favourites)
        way = _way(home, goal)
        for hour, crossings in ((8, way[1:]), (17, way[-2::-1])):
            time = midnight + timedelta(hours=hour, minutes=rng.randint(-40, 40))
            for crossing in crossings:
                stay = rng.choice(_STAYS) if fading else 1 + (rng.random() < _LINGER_CHANCE)
                for left in reversed(range(stay)):
                    time += timedelta(seconds=rng.randint(60, 240))
                    yield time, crossing, left


def _way(start: _Crossing, end: _Crossing) -> list[_Crossing]:
    """Along one street, then round one corner."""
    way = [start]
    while way[-1] != end:
        x, y = way[-1]
        if x != end[0]:
            way.append((x + (1 if end[0] > x else -1), y))
        else:
            way.append((x, y + (1 if end[1] > y else -1)))
    return way


def _is_workday(time: datetime) -> bool:
    return time.isoweekday() <= 5
