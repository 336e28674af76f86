"""Problems and notices, gathered so that the user hears of all of them at once."""

from mltasks.errors import InputError
from mltasks.tables.sheet import Sheet

_MOST_SHOWN = 100


class Findings:
    def __init__(self) -> None:
        self._problems: dict[tuple[int, int | None], str] = {}
        self._notices: dict[str, None] = {}

    def problem(self, row: int, column: int | None, message: str) -> None:
        """Only a place's first problem is kept, since later ones tend to follow from it."""
        self._problems.setdefault((row, column), message)

    def notice(self, *messages: str) -> None:
        self._notices.update(dict.fromkeys(messages))

    @property
    def notices(self) -> tuple[str, ...]:
        return tuple(self._notices)

    def raise_problems(self, sheet: Sheet) -> None:
        places = sorted(self._problems, key=lambda place: (place[0], place[1] or 0))
        lines = [f"{sheet.place(*place)}: {self._problems[place]}" for place in places]
        if len(lines) > _MOST_SHOWN:
            lines[_MOST_SHOWN:] = [f"There are {len(lines) - _MOST_SHOWN:,} more problems."]
        if lines:
            raise InputError(*lines)
