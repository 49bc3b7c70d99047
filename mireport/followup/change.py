"""A trial's difference in change, whichever items are biased and whoever dropped out."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mireport.battery.change import arm_changes, change_contrasts
from mireport.battery.conclusion import Source, source_of
from mireport.battery.fits import Fits
from mireport.battery.implied import Contrasts
from mireport.battery.majorities import Implied, Interval, Majorities
from mireport.battery.methods import FULL_INFORMATION, METHODS, usual_method
from mireport.models.clusters import Clusters
from mireport.models.trait_waves import fit_trait_waves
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
    unsound, found = fits.unsound(factor), _implied(fits, factor, contrasts, method_declared)
    results: list[Change | NoConclusion] = []
    for arm, cells in enumerate(contrasts.cells):
        if unsound[cells].any():
            results.append("unsound-pattern")
        elif weak[cells].any():
            results.append("no-factor")
        else:
            results.append(_change(fits, *found, arm, margin) if found else "failed")
    return results


def own_changes(fits: Fits, factor: int, method_declared: bool) -> dict[int, Interval]:
    """By arm, in the unit of the difference in change and estimated as that is."""
    contrasts = arm_changes(fits.responses)
    if not (found := _implied(fits, factor, contrasts, method_declared)):
        return {}
    doubtful = fits.unsound(factor) | (fits.reliabilities(factor) < LOWEST_RELIABILITY)
    intervals = zip(*Majorities(found[1]).interval, strict=True)
    return {arm: Interval(*own) for arm, own in enumerate(intervals) if not doubtful[contrasts.cells[arm]].any()}


def _change(fits: Fits, source: Source, implied: Implied, arm: int, margin: float) -> Change:
    majorities = Majorities(implied)
    interval = Interval(*(values[arm] for values in majorities.interval))
    finding, values = findings(interval, margin).item(), implied.values[arm]
    quantile = np.broadcast_to(majorities.quantile, len(implied.values))[arm]

    def with_limits(weights: np.ndarray) -> tuple[float, float, float]:
        reach = quantile * np.sqrt(weights @ implied.covariance[arm] @ weights)
        return weights @ values, weights @ values - reach, weights @ values + reach

    of_anchors = majorities.equal_weights[arm] * np.isin(source.items, fits.plan.anchors or ())
    anchored = with_limits(of_anchors / of_anchors.sum()) if of_anchors.any() else None
    return Change(
        interval=interval,
        finding=finding,
        within_margin=bool(within_margin(interval, margin)),
        items_to_overturn=items_to_overturn(majorities, margin)[arm],
        spread=majorities.spread[arm],
        implied=dict(zip(source.items, map(with_limits, np.eye(len(values))), strict=True)),
        anchored=anchored,
        anchors_disagree=anchored
        and disagree(anchored, (float(interval.estimate), float(interval.low), float(interval.high))),
        source=source,
        full_information=_has_dropouts(fits),
    )


def _has_dropouts(fits: Fits) -> bool:
    """To skip most of a factor's items at a wave is to miss that wave for the factor."""
    factors = map(fits.scale.members, range(len(fits.scale.factors)))
    return any((np.isnan(cell[:, own]).mean(axis=1) > 0.5).any() for own in factors for cell in fits.responses.answers)


def _implied(fits: Fits, factor: int, contrasts: Contrasts, method_declared: bool) -> tuple[Source, Implied] | None:
    """Ordinal answers are taken as such even where the linear model decides for its full information.

    A linear model of them shrinks any change toward a floor or a ceiling. It serves where the ordinal one cannot.
    """
    plan, ordinal = fits.plan, usual_method(ordinal=True)
    full_information = METHODS[plan.primary].full_information
    if not full_information and not _has_dropouts(fits):
        source = source_of(fits, factor)
        return source and (source, source.lines.differences(contrasts))
    wanted = not full_information or (ordinal in plan.methods and plan.judges_fit and not method_declared)
    if wanted and fits.scale.is_simple:
        source = source_of(_deciding_by(fits, ordinal), factor)
        if source and source.method == ordinal and (implied := _with_everyone(fits, source, contrasts)):
            return source, implied
    source = source_of(_deciding_by(fits, FULL_INFORMATION), factor)
    return source and (source, source.lines.differences(contrasts))


def _deciding_by(fits: Fits, method: str) -> Fits:
    return fits if fits.plan.primary == method else Fits(fits.summaries, replace(fits.plan, primary=method), fits.scale)


def _with_everyone(fits: Fits, source: Source, contrasts: Contrasts) -> Implied | None:
    """The items' departures from each other, around the full-information estimate with all of them equal.

    Dropout moves what all items imply alike, so it leaves their departures right.
    """
    scalar, responses = source.ladder.scalar, fits.responses
    if not scalar.usable:
        return None
    layout, places = scalar.model.layout, source.ladder.places(source.items)
    loadings = layout.by_group(scalar.theta, "loading", places)[0]
    thresholds = [layout.by_group(scalar.theta, "threshold", [place])[0] for place in places]
    arms = []
    for waves, people in zip(responses.by_block(responses.categories.codes), responses.block_people, strict=True):
        codes = np.stack(waves, axis=1)[..., list(source.items)]
        if (arm := fit_trait_waves(codes, people.weights, loadings, thresholds)) is None:
            return None
        arms.append(arm)

    # (contrasts, cells)
    weights, shares = np.zeros((2, len(contrasts.cells), len(responses.groups)))
    np.put_along_axis(weights, contrasts.cells, contrasts.weights, axis=1)
    np.put_along_axis(shares, contrasts.cells, contrasts.shares, axis=1)
    variance = shares @ np.concatenate([arm.variances for arm in arms])
    estimate = weights @ np.concatenate([arm.means for arm in arms]) / np.sqrt(variance)
    in_means, in_variances = weights.T / np.sqrt(variance), shares.T * -estimate / (2 * variance)
    influences = [
        arm.on_means @ of_means + arm.on_variances @ of_variances
        for arm, of_means, of_variances in zip(arms, *map(responses.by_block, (in_means, in_variances)), strict=True)
    ]
    clusters = Clusters(responses.block_people)
    errors = np.array([clusters.variance_of_sum([own[:, at] for own in influences]) for at in range(len(estimate))])

    pairwise = source.lines.differences(contrasts)
    centring = np.eye(len(source.items)) - Majorities(pairwise).equal_weights[:, None, :]
    return pairwise._replace(
        values=np.vecdot(centring, pairwise.values[:, None, :]) + estimate[:, None],
        covariance=centring @ pairwise.covariance @ centring.mT + errors[:, None, None],
    )
