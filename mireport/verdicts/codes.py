"""The names of what can be concluded, as results.json stores them. docs/verdicts.md says when each applies."""

from typing import Literal

BaseFit = Literal["good", "doubtful", "mended", "poor", "saturated", "unjudged", "failed"]

# Why a scale or an item is undecided.
Cause = Literal[
    "failed",
    "misfit",
    "poor-base",
    "no-factor",
    "most-flagged",
    "rival-anchors",
    "borderline",
    "only-anchor",
    "no-anchored-test",
]

# Why a group's aligned mean cannot be compared, or why that is undecided.
Obstacle = Literal["no-solution", "most-items-depart", "ambiguous", "above-guide", "misfit"]

EffectSize = Literal["negligible", "small", "medium", "large"]

Reading = Literal["trustworthy", "cries wolf", "blind", "inconclusive", "unreliable"]
