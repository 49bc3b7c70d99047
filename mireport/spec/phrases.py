"""Pieces of the sentences in refusals and notices."""

import re
from collections.abc import Iterable
from difflib import get_close_matches


def listing(names: Iterable[object], most: int = 12, last: str = "and") -> str:
    """'a, b and c', cut short after `most`."""
    texts = [str(name) for name in names]
    if len(texts) > most:
        texts = [*texts[:most], f"{len(texts) - most:,} more"]
    return f"{', '.join(texts[:-1])} {last} {texts[-1]}" if len(texts) > 1 else "".join(texts)


def quoted(text: object) -> str:
    """Someone's text on one line, with the characters that a terminal would act on spelled out."""
    shown = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in str(text)[:200])
    return f"'{shown}…'" if len(str(text)) > 200 else f"'{shown}'"


def in_spec(value: str | list[str]) -> str:
    """A name or a list of them as YAML, for a starter spec or a line that the user is to paste."""
    if isinstance(value, list):
        return f"[{', '.join(map(in_spec, value))}]"
    if re.fullmatch(r"-?[\w.]+([ /-][\w.]+)*", value) and value.lower() != "null":
        return value
    # Not JSON's escapes, which part an emoji into two halves that YAML does not join.
    escaped = re.sub(r'["\\]', r"\\\g<0>", value)
    return '"' + "".join(char if char.isprintable() else f"\\U{ord(char):08x}" for char in escaped) + '"'


def counted(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def with_noun(label: str, noun: str) -> str:
    """A label such as 3 or B cannot stand alone in a sentence, as "60 or over" can."""
    return f"{noun} {label}" if (label[:1].isdigit() and " " not in label) or len(label) == 1 else label


def nearest(name: str, names: Iterable[str]) -> str | None:
    folded = {candidate.casefold(): candidate for candidate in names}
    matches = get_close_matches(name.casefold(), folded, n=1, cutoff=0.6)
    return folded[matches[0]] if matches else None


def suggestion(name: str, names: Iterable[str], kind: str) -> str:
    """The nearest valid name, or failing that the valid names."""
    names = list(names)
    if match := nearest(name, names):
        return f"Did you mean {quoted(match)}?"
    return f"The {kind} are {listing(map(quoted, names), 20)}."
