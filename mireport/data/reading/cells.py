"""What a cell says: as text, as a name to be matched, and as a number."""

import re
import unicodedata
from collections.abc import Sequence
from datetime import datetime, time
from typing import Any

import numpy as np

# How R, SPSS, Stata, SAS, Excel, pandas and databases write an empty cell. "None" is an answer.
BLANKS = frozenset({"", ".", "-", "--", "–", "—", "na", "n/a", "n.a.", "nan", "<na>", "null", "\\n", "#n/a", "#null!"})

_SAME_SIGNS = str.maketrans({"−": "-", "’": "'", "‘": "'", "“": '"', "”": '"', "\u200b": "", "\ufeff": ""})
THOUSANDS = {".": "[,'’ \u00a0\u202f]", ",": "[.'’ \u00a0\u202f]"}
_NUMBER = {
    mark: rf"[-+]?(?:(?:[0-9]+|[1-9][0-9]{{0,2}}(?:{thousands}[0-9]{{3}})+)(?:[{mark}][0-9]*)?|[{mark}][0-9]+)"
    r"(?:[eE][-+]?[0-9]{1,2})?"
    for mark, thousands in THOUSANDS.items()
}
_CODE = r"(?P<code>[-+]?[0-9]+)"
_WORDS = r"(?P<words>[^\W\d_].*?)"
_CODE_AND_WORDS = [
    re.compile(pattern)
    for pattern in (
        rf"{_CODE} ?[-–—=:.)] ?{_WORDS}",
        rf"[(\[]{_CODE}[)\]] ?{_WORDS}",
        rf"{_CODE} ?[(\[]{_WORDS}[)\]]",
        rf"{_WORDS} ?[(\[]{_CODE}[)\]]",
        rf"{_WORDS} [-–—=] {_CODE}",
        rf"{_CODE} (?![a-z]){_WORDS}",  # not "2 times a week", whose number is no code
    )
]


def as_text(value: Any) -> str:
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    if isinstance(value, datetime):
        return value.date().isoformat() if value.time() == time() else str(value.replace(tzinfo=None))
    return str(value)


def tidy(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())


def folded(text: str) -> str:
    """The same for names that differ only in case, spaces or the form of a character."""
    return " ".join(unicodedata.normalize("NFKC", text).translate(_SAME_SIGNS).split()).casefold()


def key(text: str) -> str:
    """As `folded`, and the same for 1, 01 and 1.0."""
    if text.isascii() and text.isdecimal():  # a long file's ids come here by the hundred thousand
        return text.lstrip("0") or "0"
    text = folded(text)
    whole = re.fullmatch(r"(?:\+|(-))?0*([0-9]+)(?:[.,]0{1,2}|\.0*)?", text)
    return (whole[1] or "") + whole[2] if whole else text


def natural(text: str) -> tuple[Any, ...]:
    """A sort key by which T2 comes before T10."""
    if re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", text):
        return 0, float(text), text
    parts = re.split(r"([0-9]{1,18})", text.casefold())
    return 1, [int(part) if place % 2 else part for place, part in enumerate(parts)], text


def is_number(text: str) -> bool:
    return any(re.fullmatch(pattern, folded(text)) for pattern in _NUMBER.values())


def numbers(texts: Sequence[str] | np.ndarray, decimal: str) -> np.ndarray:
    """NaN for a text that is no number with this decimal mark."""
    is_valid, without_thousands = re.compile(_NUMBER[decimal]).fullmatch, re.compile(THOUSANDS[decimal]).sub

    def number(text: str) -> float:
        if not text.isascii():
            text = (unicodedata.normalize("NFKC", text) if re.search("[０-９]", text) else text).replace("−", "-")
        text = text.strip()
        return float(without_thousands("", text).replace(decimal, ".")) if is_valid(text) else np.nan

    return np.fromiter(map(number, texts), float, len(texts))


def code_and_words(text: str) -> tuple[float, str] | None:
    """'4 - Agree' as (4, 'Agree')."""
    text = tidy(text).replace("−", "-")
    for pattern in _CODE_AND_WORDS:
        if found := pattern.fullmatch(text):
            return float(found["code"]), found["words"]
    return None
