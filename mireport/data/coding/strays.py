"""Values that lie apart from the other answers: undeclared missing codes and typing errors."""

import re

import numpy as np

ORDINAL_UP_TO = 11  # distinct answers
_FAR_STEPS = 4  # of the widest step between the other answers
_FAR_RANGES = 3  # of the range of the other answers, where these are many
_USUAL_CODE = re.compile(r"-[1-9]|-?([789]|9+[5-9]|(5{2,}|6{2,}|7{2,}|8{2,}))")


def is_usual_code(value: float) -> bool:
    """Such as -1, 9, 77, 98 or -999."""
    return value.is_integer() and bool(_USUAL_CODE.fullmatch(str(int(value))))


def find_strays(values: np.ndarray, counts: np.ndarray, lenient: bool = False) -> np.ndarray:
    """Those of the distinct, rising values that cannot be answers on the same scale as the rest.

    `lenient` spares a high value near a continuous item's range, such as a 99 above counts up to 60, and any value
    that is no usual code: a long tail has to have a way in.
    """
    stray = _detached_codes(values, counts, lenient)
    while (far := _far_side(values[~stray], counts[~stray])).size:
        stray |= np.isin(values, far)
    return np.array([value for value in values[stray].tolist() if not lenient or is_usual_code(value)])


def _detached_codes(values: np.ndarray, counts: np.ndarray, lenient: bool) -> np.ndarray:
    """Usual missing codes that cannot be reached from the other answers in steps like those between them."""
    usual = np.zeros(len(values), bool)
    whole = np.flatnonzero(values == np.round(values))
    usual[whole] = [is_usual_code(value) for value in values[whole].tolist()]
    if usual.all() or np.array_equal(values, -values[::-1]):  # a bipolar scale such as -2, -1, 1, 2
        return np.zeros(len(values), bool)
    low, high = np.flatnonzero(~usual)[[0, -1]]
    body = values[low : high + 1]
    many, span = len(body) > ORDINAL_UP_TO, body[-1] - body[0]
    # Codes can hide between a typing error and the answers; the far side is found next, and they with it.
    step = np.diff(body).max() if len(body) > 1 else 10

    def reached(place: int, gap: float) -> bool:
        if gap <= step:
            return True
        if not many:
            return values[place] == 7 == values[-1] and gap <= 3  # a scale whose choices were edited
        if values[place] < 0 <= body[0]:
            return False
        piled = counts[place] >= 3 and gap > max(2 * step, 0.15 * span)
        return gap <= _FAR_RANGES * span if lenient else gap <= span / 2 and not piled

    while high + 1 < len(values) and reached(high + 1, values[high + 1] - values[high]):
        high += 1
    while low > 0 and reached(low - 1, values[low] - values[low - 1]):
        low -= 1
    return (values < values[low]) | (values > values[high])


def _far_side(values: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The fewer answers beyond a gap that is out of all proportion to the rest."""
    gaps = np.diff(values)
    for cut in np.argsort(-gaps, kind="stable")[:ORDINAL_UP_TO] + 1:
        below = counts[:cut].sum() >= counts[cut:].sum()
        main, side = (values[:cut], values[cut:]) if below else (values[cut:], values[:cut])
        if len(main) > ORDINAL_UP_TO:
            far = gaps[cut - 1] > _FAR_RANGES * (main[-1] - main[0])
        else:
            # A pile of zeros under a long tail is a continuous item, not a scale with strays.
            far = len(main) > 1 and len(side) <= ORDINAL_UP_TO and gaps[cut - 1] >= _FAR_STEPS * np.diff(main).max()
        if far:
            return side
    return values[:0]
