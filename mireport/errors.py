"""What we tell the user about their input: refusals and notices."""

from dataclasses import dataclass


class InputError(Exception):
    """The spec or the data cannot be used. Each problem says where it is, its cause and the fix."""

    def __init__(self, *problems: str) -> None:
        super().__init__("\n".join(problems))
        self.problems = problems


@dataclass(frozen=True)
class Notice:
    """One thing that was done to the data or found in it."""

    code: str
    message: str
    grouping: str | None = None
    group: str | None = None
    item: str | None = None
    prominent: bool = False  # it changes the reading, so it goes on page one
