"""Errors that the user can put right, as opposed to bugs."""


class InputError(Exception):
    """Something is wrong with the user's files or options. Each problem names place and fix."""

    def __init__(self, *problems: str) -> None:
        super().__init__("\n".join(problems))
        self.problems = problems
