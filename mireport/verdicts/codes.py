"""The names of what can be concluded, as results.json stores them. docs/verdicts.md says when each applies."""

from typing import Literal

BaseFit = Literal["good", "doubtful", "mended", "poor", "saturated", "unjudged", "failed"]

# Why a scale or an item is undecided.
Cause = Literal[
    "failed",
    "improper",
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

# Of a difference between two groups, whichever items are biased. docs/conclusions.md says when each applies.
DifferenceFinding = Literal["higher", "lower", "equivalent", "depends-on-items", "imprecise"]
GoesWith = Literal["arm", "wave", "both", "unclear"]  # of a bias, in a design of arms by waves
NoConclusion = Literal["failed", "not-asked", "no-factor", "unsound-pattern", "shared-items"]
Relevance = Literal["negligible", "matters", "unclear"]
# Why a group lacks the share that screens positive, or that share without the bias.
NoShare = Literal["item-left-out", "no-complete-rows", "no-link", "several-factors"]
