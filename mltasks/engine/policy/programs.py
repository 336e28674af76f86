"""Which program each slot has compiled last. Slots that keep to theirs compile less."""

from collections import Counter

from mltasks.plan import Trial

Slot = tuple[str, int]  # A node's name, and the slot's number there.


class Programs:
    def __init__(self) -> None:
        self._of_slot: dict[Slot, str] = {}
        self._slots: Counter[str | None] = Counter()  # How many have each.

    def note(self, slot: Slot, trial: Trial) -> None:
        if trial.program:
            if slot in self._of_slot:
                self._slots[self._of_slot[slot]] -= 1
            self._of_slot[slot] = trial.program
            self._slots[trial.program] += 1

    def preference(self, slot: Slot, trial: Trial) -> int:
        """Highest for the slot's own program, and then for those that the fewest slots have."""
        if trial.program and trial.program == self._of_slot.get(slot):
            return 1
        return -self._slots[trial.program]
