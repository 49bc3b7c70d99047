"""From a text file's bytes to its text, for specs and data alike."""

from math import inf

from charset_normalizer import CharsetMatch, from_bytes

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def decode(content: bytes) -> CharsetMatch | None:
    """As UTF-8, as UTF-16 with its mark, or failing those as Windows-1252.

    The library's judgement of how natural the text looks is held to one character, and rejects nothing. A few words
    among numbers mislead it into reading España as Espańa, and valid UTF-8 as a code page.
    """
    return from_bytes(
        content, steps=1, chunk_size=1, threshold=inf, cp_isolation=_ENCODINGS, preemptive_behaviour=False
    ).best()
