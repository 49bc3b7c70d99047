"""Why an item is or is not an anchor, and why a test has no statistic."""

import numpy as np

from mireport.battery.anchors import JOINING_P, Anchors
from mireport.wording.numbers import bounded

_FAILED = "A model that this test needs has no usable solution."

# By the test's status.
STEP_NOTES = {"failed": _FAILED, "untestable": "The step adds no restriction to these items."}
ITEM_NOTES = {"failed": _FAILED, "untestable": "No other item of the factor is an anchor."}


def anchor_reason(item: int, declared: tuple[int, ...] | None, chosen: Anchors | None) -> str:
    if declared or chosen is None:
        return "Declared in the spec." if item in (declared or ()) else "Not among the declared anchors."
    if chosen.anchor[item]:
        if chosen.majority[item]:
            return "In the majority that agrees best."
        return f"Close to the majority that agrees best (p > {bounded(JOINING_P)})."
    if np.isfinite(chosen.distance[item]):
        return "Too far from the majority that agrees best."
    return "Its factor has no solution."
