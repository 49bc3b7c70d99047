"""What few people wrote may tell who they are, so it is counted and never quoted in a written file."""

from collections.abc import Iterator
from contextlib import contextmanager

from mireport.errors import InputError

FEWEST_TO_QUOTE = 5  # people who gave a value that no label names


class CellError(InputError):
    """A refusal that may quote the data's cells. It is for the terminal alone."""


@contextmanager
def quoting_cells() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise CellError(*error.problems) from error


def for_files(error: InputError) -> str:
    """The refusal as a written file may give it."""
    if isinstance(error, CellError):
        return "The data cannot be used as they are. `mireport check` on this spec says why, and what to do."
    return str(error)
