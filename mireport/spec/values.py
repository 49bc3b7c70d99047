"""The values of single keys that need a check of their own, each with its refusal."""

import codecs
import re
from typing import Annotated

from pydantic import AfterValidator, Field

from mireport.spec import limits
from mireport.spec.fields import OneOrMore, Text
from mireport.spec.phrases import quoted

_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


def _delimiter(text: str) -> str:
    character = _DELIMITER_NAMES.get(text.lower(), text)
    if len(character) != 1 or character in '"\r\n':
        raise ValueError(f'{quoted(text)} is not a delimiter. Give one character in quotes, such as ";", or tab.')
    return character


def _encoding(name: str) -> str:
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise ValueError(f"{quoted(name)} is not an encoding. Give one such as utf-8, cp1252 or gbk.") from None
    return codecs.lookup(name).name.replace("-", "_")


def _column_or_none(name: str) -> str:
    return "none" if name.strip().lower() == "none" else name


def _colour(text: str) -> str:
    if not re.fullmatch(r"#?([0-9a-fA-F]{3}){1,2}", text):
        raise ValueError(f'{quoted(text)} is not a hex colour. Write it in quotes, such as "#1f4e79".')
    digits = text.removeprefix("#").lower()
    return "#" + (digits if len(digits) == 6 else "".join(digit * 2 for digit in digits))


def _drop_in_cfi(change: float) -> float:
    if not -1 <= change <= 0:
        raise ValueError("This is the change in CFI, so a drop is negative: give a value such as -0.01.")
    return change


def _rising(breaks: list[float]) -> list[float]:
    if breaks != sorted(set(breaks)):
        raise ValueError(f"The breaks must rise, each once: [{', '.join(f'{at:g}' for at in sorted(set(breaks)))}].")
    return breaks


Delimiter = Annotated[str, AfterValidator(_delimiter)]
Encoding = Annotated[Text, AfterValidator(_encoding)]
ColumnOrNone = Annotated[Text, AfterValidator(_column_or_none)]
Colour = Annotated[Text, AfterValidator(_colour)]
CfiChange = Annotated[float, AfterValidator(_drop_in_cfi)]
Breaks = Annotated[list[float], Field(min_length=1, max_length=limits.GROUPS - 1), OneOrMore, AfterValidator(_rising)]
