"""Users' text, made safe to show."""

import re

# XML cannot hold these, so Word and SVG refuse them.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    return _UNPRINTABLE.sub(" ", text)


def shorten(text: str, length: int) -> str:
    """The middle goes, as items that share a stem differ at the end."""
    text = " ".join(text.split())
    tail = length // 3
    return text if len(text) <= length else f"{text[: length - tail - 1].rstrip()}…{text[-tail:].lstrip()}"


def file_name(path: str) -> str:
    """Results may have been written on another system, so both separators count."""
    return re.split(r"[/\\]", path)[-1]
