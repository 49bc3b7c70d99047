"""Numbers as text, in the sentences of results.json and in the report alike. None gives an empty string."""

from collections.abc import Sequence

NBSP = "\u00a0"
MOST_PLACES = 8


def number(value: float | None, places: int = 2, cutoffs: Sequence[float] = ()) -> str:
    """Digits are added until the rounded value lies on the same side of each cutoff as the exact one."""
    if value is None:
        return ""
    value = float(value)
    while places < MOST_PLACES and any(_side(round(value, places), cut) != _side(value, cut) for cut in cutoffs):
        places += 1
    digits = f"{abs(value):,.{places}f}"
    return f"−{digits}" if round(value, places) < 0 else digits


def _side(value: float, cutoff: float) -> int:
    return (value > cutoff) - (value < cutoff)


def bounded(value: float | None, places: int = 2, cutoffs: Sequence[float] = ()) -> str:
    """Without the leading zero: correlations, rates and the like."""
    text = number(value, places, cutoffs)
    return text.replace("0.", ".", 1) if text.lstrip("−").startswith("0.") else text


def index(value: float | None, cutoff: float | None = None) -> str:
    """A fit index or its change."""
    return bounded(value, 3, () if cutoff is None else (cutoff,))


def p_value(p: float | None, alpha: float | None = None) -> str:
    if p is not None and p < 0.001:
        return f"<{NBSP}.001" if alpha is None or p < alpha else bounded(p, 4, (alpha,))
    if p is not None and 0.9995 <= p < 1:
        return f">{NBSP}.999"
    return index(p, alpha)


def p_clause(p: float, alpha: float) -> str:
    text = p_value(p, alpha).replace(NBSP, " ")
    return f"p {text}" if text[0] in "<>" else f"p = {text}"


def percent(share: float | None, places: int = 0) -> str:
    """A rare or nearly certain event keeps a decimal, so that it does not read as never or always."""
    return "" if share is None else number(100 * share, places, (0, 100)) + "%"


def rate(share: float) -> str:
    """With a decimal where it is small enough to be held against α."""
    return percent(share, 1 if 0 < share < 0.1 else 0)


def fraction(share: float) -> str:
    """In words where it is one part of a few, and else as a percentage."""
    parts = {1 / 2: "half", 1 / 3: "a third", 1 / 4: "a quarter", 1 / 5: "a fifth", 1 / 10: "a tenth"}
    return parts.get(share, percent(share))
