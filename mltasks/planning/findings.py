"""Problems and notices, gathered so that all are shown at once."""

from mltasks.sheets.tables.sheet import Sheet
from rayrig_common.errors import InputError
from rayrig_common.messages import numbered, quoted

_MOST_SHOWN = 100


class Findings:
    def __init__(self) -> None:
        self._problems: dict[tuple[int, int | None], str] = {}
        self._notices: dict[str, None] = {}
        self._columns: dict[str, dict[str, None]] = {}

    def problem(self, row: int, column: int | None, message: str) -> None:
        """Only a place's first problem is kept, since later ones tend to follow from it."""
        self._problems.setdefault((row, column), message)

    def notice(self, *messages: str) -> None:
        self._notices.update(dict.fromkeys(messages))

    def column_notice(self, header: str, message: str) -> None:
        """Columns that get the same message share one notice."""
        self._columns.setdefault(message, {})[quoted(header)] = None

    @property
    def notices(self) -> tuple[str, ...]:
        shared = (f"{text}: {numbered('column', names)}." for text, names in self._columns.items())
        return (*self._notices, *shared)

    def raise_problems(self, sheet: Sheet) -> None:
        places = sorted(self._problems, key=lambda place: (place[0], place[1] or 0))
        lines = [f"{sheet.place(*place)}: {self._problems[place]}" for place in places]
        if len(lines) > _MOST_SHOWN:
            lines[_MOST_SHOWN:] = [f"There are {len(lines) - _MOST_SHOWN:,} more problems."]
        if lines:
            raise InputError(*lines)
