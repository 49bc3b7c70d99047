"""What an interval says of a difference, and of a bias. All take arrays, so a stack of simulated samples too."""

import numpy as np

from mireport.battery.majorities import Interval, Majorities


def findings(interval: Interval, margin: float) -> np.ndarray:
    """Of `codes.DifferenceFinding`; an empty string where there is no interval."""
    majorities_spread = interval.highest_majority - interval.lowest_majority
    conditions = {
        "": np.isnan(interval.low + interval.high),
        "higher": interval.low > 0,
        "lower": interval.high < 0,
        "equivalent": within_margin(interval, margin),
        "depends-on-items": majorities_spread > interval.equal_high - interval.equal_low,
    }
    return np.select(list(conditions.values()), list(conditions), "imprecise")


def within_margin(interval: Interval, margin: float) -> np.ndarray:
    return (interval.low > -margin) & (interval.high < margin)


def items_to_overturn(majorities: Majorities, margin: float) -> list[int | None]:
    """Per contrast; None where the finding claims nothing."""
    needed = {
        "higher": majorities.items_to_reach(0, side=-1),
        "lower": majorities.items_to_reach(0, side=1),
        "equivalent": np.minimum(majorities.items_to_reach(-margin, -1), majorities.items_to_reach(margin, 1)),
    }
    found = findings(majorities.interval, margin).tolist()
    return [int(needed[finding][at]) if finding in needed else None for at, finding in enumerate(found)]


def is_false(found: np.ndarray, truth: np.ndarray, margin: float) -> np.ndarray:
    """A finding that claims nothing cannot be false."""
    return np.select(
        [found == "higher", found == "lower", found == "equivalent"],
        [truth <= 0, truth >= 0, np.abs(truth) >= margin],
        False,
    )


def relevance(low: np.ndarray, high: np.ndarray, margin: float) -> np.ndarray:
    """Of `codes.Relevance`, from the limits of an unsigned effect."""
    return np.select([high < margin, low > margin], ["negligible", "matters"], "unclear")


def disagree(first: tuple[float, float, float], second: tuple[float, float, float]) -> bool:
    """Two estimates with their limits, of which one lies outside the other's interval."""
    return not (first[1] <= second[0] <= first[2] and second[1] <= first[0] <= second[2])
