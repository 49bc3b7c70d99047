"""Numbers and lists in APA style. A number that is absent gives an empty string, or `ABSENT` in a sentence."""

import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from markupsafe import Markup, escape

from mireport.wording.numbers import MOST_PLACES, NBSP, bounded, number, p_value
from mireport.wording.numbers import fraction as fraction
from mireport.wording.numbers import index as index
from mireport.wording.numbers import percent as percent

Style = Callable[[float | None], str]

ABSENT = "not available"
_SMALL_NUMBERS = ("no", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
_RELATION = re.compile(r" (=|&lt;|&gt;) (?=[−.0-9])")
_SYMBOL = re.compile(rf"(?<![^ (])(p(?= value)|[pdrn](?={NBSP}[=&])|(?<=[0-9] )SD\b)")


def effect(value: float | None, cutoffs: Iterable[float] = ()) -> str:
    """dMACS, which must not be rounded up to the next size."""
    return number(value, 2, [cutoff for cutoff in cutoffs if value is not None and value < cutoff])


def limit(value: float | None) -> str:
    """Of an interval, which must not be rounded onto 0."""
    return number(value, 2, [0])


def tenths_of_percent(share: float | None) -> str:
    return percent(share, 1)


def setting(value: float) -> str:
    """A criterion from the spec, with all its digits."""
    places = next((places for places in range(2, MOST_PLACES) if round(value, places) == value), MOST_PLACES)
    return bounded(value, places)


def whole(value: float | None) -> str:
    return number(value, 0)


def degrees(df: float | None) -> str:
    """Without a thousands separator, which inside χ²(…) would read as two numbers."""
    return number(df, 0 if df is None or df == round(df) else 2).replace(",", "")


def with_interval(value: float | None, low: float | None, high: float | None, style: Style = number) -> str:
    if value is None or low is None or high is None:
        return style(value)
    return f"{style(value)} {interval(low, high, style)}"


def interval(low: float | None, high: float | None, style: Style = number) -> str:
    return "" if low is None or high is None else f"[{style(low)},{NBSP}{style(high)}]"


def with_se(estimate: float | None, se: float | None, places: int = 2) -> str:
    """A fixed parameter has no standard error."""
    text = number(estimate, places)
    return f"{text}{NBSP}({number(se, places)})" if se and text else text


def equals(symbol: str, text: str) -> Markup:
    """`symbol` is our own markup, and `text` a formatted number."""
    if not text:
        return Markup(f"{symbol} {ABSENT}")
    return Markup(symbol) + (NBSP if text[0] in "<>" else f"{NBSP}={NBSP}") + text


def estimate(symbol: str, value: float | None, low: float | None, high: float | None) -> Markup:
    """d = 0.31, 95% CI [0.22, 0.40]"""
    return equals(symbol, number(value)) + confidence(low, high)


def confidence(low: float | None, high: float | None, level: int = 95, style: Style = number) -> str:
    bounds = interval(low, high, style)
    return f", {level}%{NBSP}CI {bounds}" if bounds else ""


def chi_square(symbol: str, statistic: float | None, record: Mapping[str, Any], alpha: float) -> Markup:
    """χ²(4) = 153.37, p < .001"""
    parts = [equals(f"{symbol}({degrees(record['df'])})", number(statistic))]
    if record["p"] is not None:
        parts.append(equals("<i>p</i>", p_value(record["p"], alpha)))
    return Markup(", ").join(parts)


def statistics(sentence: str) -> Markup:
    """A sentence from the results, with its Latin symbols in italics and each kept on a line with its value."""
    text = _RELATION.sub(rf"{NBSP}\1{NBSP}", str(escape(sentence)))
    return Markup(_SYMBOL.sub(r"<i>\1</i>", text))


def with_code(sentence: Markup) -> Markup:
    """What a notice has between backticks is to be typed."""
    return Markup(re.sub(r"(?<= )`([^`]+)`(?![^ ,.])", r"<code>\1</code>", str(escape(sentence))))


def count(amount: int, singular: str, plural: str = "") -> str:
    """Three items, 25 items, one item."""
    return f"{spelled(amount)} {singular if amount == 1 else plural or singular + 's'}"


def spelled(amount: int) -> str:
    return _SMALL_NUMBERS[amount] if amount < len(_SMALL_NUMBERS) else whole(amount)


def series(parts: Iterable[str], conjunction: str = "and") -> Markup:
    """A, B, and C; with semicolons where the parts have commas."""
    texts = [escape(part) for part in parts]
    if len(texts) < 3:
        return Markup(f" {conjunction} ").join(texts)
    comma = "; " if any(", " in text for text in texts) else ", "
    return Markup(comma).join(texts[:-1]) + f"{comma}{conjunction} " + texts[-1]


def lower_first(name: str) -> str:
    """One of our own names within a sentence."""
    return name if name.startswith("Tobit") else name[:1].lower() + name[1:]


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]
