"""Users' text, made safe to show."""

import logging
import re
from collections.abc import Iterable

# XML cannot hold these, so Word and SVG refuse them.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


LEFT_TO_RIGHT = "\u200e"
RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff]+(?: [\u0590-\u08ff]+)*")


def warn(message: str) -> None:
    """The report is written, with a blemish. Unless logging is set up, this goes to standard error."""
    logging.getLogger("mireport").warning("Warning: %s", message)


def warn_of_missing_letters(letters: Iterable[str], place: str) -> None:
    if shown := " ".join(sorted(set(letters))[:12]):
        warn(f"No font has {shown}, so {place} shows boxes. Install a Noto font for them and render again.")


def end_right_to_left(text: str | None) -> str | None:
    """Otherwise an Arabic or Hebrew label would draw the numbers after it to its left, beside another label."""
    return text and RIGHT_TO_LEFT.sub(rf"\g<0>{LEFT_TO_RIGHT}", text)


def printable(text: str) -> str:
    return _UNPRINTABLE.sub(" ", text)


def shorten(text: str, length: int) -> str:
    """The middle goes, as items that share a stem differ at the end."""
    text = " ".join(text.split())
    tail = length // 3
    return text if len(text) <= length else f"{text[: length - tail - 1].rstrip()}…{text[-tail:].lstrip()}"
