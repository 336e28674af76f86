"""Errors that the user can put right, as opposed to bugs. They are shown without a traceback."""


class RayrigError(Exception):
    """Some work failed. The message names the place, the cause and the fix."""

    exit_status = 1


class InputError(RayrigError):
    """A file or an option is wrong, and nothing was started. Each problem names place and fix."""

    exit_status = 2

    def __init__(self, *problems: str) -> None:
        super().__init__("\n".join(problems))
        self.problems = problems
