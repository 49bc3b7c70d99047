"""A trial's difference in change, whichever items are biased and whoever dropped out."""

from typing import NamedTuple

import numpy as np

from mireport.battery.change import arm_changes, change_contrasts
from mireport.battery.conclusion import Source
from mireport.battery.fits import Fits
from mireport.battery.implied import Contrasts
from mireport.battery.majorities import Interval, Majorities
from mireport.followup.absent import anchors_mean, has_dropouts, source_for_everyone, with_limits
from mireport.verdicts.codes import DifferenceFinding, NoConclusion
from mireport.verdicts.conclusions import disagree, findings, items_to_overturn, within_margin
from mireport.verdicts.rule import LOWEST_RELIABILITY


class Change(NamedTuple):
    """Of one focal arm against the reference arm."""

    interval: Interval
    finding: DifferenceFinding
    within_margin: bool
    items_to_overturn: int | None
    spread: float
    implied: dict[int, tuple[float, float, float]]  # by item: its estimate and limits
    anchored: tuple[float, float, float] | None  # the same of the declared anchors together
    anchors_disagree: bool | None
    source: Source
    full_information: bool  # some people missed a wave, and their other waves stood in for it


def changes(fits: Fits, factor: int, margin: float, method_declared: bool) -> list[Change | NoConclusion]:
    """Per focal arm."""
    contrasts = change_contrasts(fits.responses)
    weak = np.broadcast_to(fits.reliabilities(factor) < LOWEST_RELIABILITY, len(fits.responses.groups))
    unsound, source = fits.unsound(factor), source_for_everyone(fits, factor, method_declared)
    results: list[Change | NoConclusion] = []
    for arm, cells in enumerate(contrasts.cells):
        if unsound[cells].any():
            results.append("unsound-pattern")
        elif weak[cells].any():
            results.append("no-factor")
        else:
            results.append(_change(fits, source, contrasts, arm, margin) if source else "failed")
    return results


def own_changes(fits: Fits, factor: int, method_declared: bool) -> dict[int, Interval]:
    """By arm, in the unit of the difference in change and estimated as that is."""
    contrasts = arm_changes(fits.responses)
    if not (source := source_for_everyone(fits, factor, method_declared)):
        return {}
    doubtful = fits.unsound(factor) | (fits.reliabilities(factor) < LOWEST_RELIABILITY)
    intervals = zip(*Majorities(source.lines.differences(contrasts)).interval, strict=True)
    return {arm: Interval(*own) for arm, own in enumerate(intervals) if not doubtful[contrasts.cells[arm]].any()}


def _change(fits: Fits, source: Source, contrasts: Contrasts, arm: int, margin: float) -> Change:
    majorities = Majorities(source.lines.differences(contrasts))
    interval = Interval(*(values[arm] for values in majorities.interval))
    anchored, alone = anchors_mean(fits, source, majorities, arm), np.eye(len(source.items))
    return Change(
        interval=interval,
        finding=findings(interval, margin).item(),
        within_margin=bool(within_margin(interval, margin)),
        items_to_overturn=items_to_overturn(majorities, margin)[arm],
        spread=majorities.spread[arm],
        implied={item: with_limits(majorities, arm, own) for item, own in zip(source.items, alone, strict=True)},
        anchored=anchored,
        anchors_disagree=anchored
        and disagree(anchored, (float(interval.estimate), float(interval.low), float(interval.high))),
        source=source,
        full_information=has_dropouts(fits),
    )
