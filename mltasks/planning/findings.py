"""Problems and notices, gathered so that the user hears of all of them at once."""

from mltasks.errors import InputError

_MOST_SHOWN = 100


class Findings:
    def __init__(self) -> None:
        self._problems: dict[str, str] = {}
        self._notices: dict[str, None] = {}

    def problem(self, place: str, message: str) -> None:
        """Only a place's first problem is kept, since later ones tend to follow from it."""
        self._problems.setdefault(place, message)

    def notice(self, *messages: str) -> None:
        self._notices.update(dict.fromkeys(messages))

    @property
    def notices(self) -> tuple[str, ...]:
        return tuple(self._notices)

    def raise_problems(self) -> None:
        lines = [f"{place}: {message}" for place, message in self._problems.items()]
        if len(lines) > _MOST_SHOWN:
            lines[_MOST_SHOWN:] = [f"There are {len(lines) - _MOST_SHOWN:,} more problems."]
        if lines:
            raise InputError(*lines)
