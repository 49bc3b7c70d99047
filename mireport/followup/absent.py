"""What each item implies between waves, or a pair's members, with the people who are absent from one allowed for."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from mireport.battery.conclusion import Source, source_of
from mireport.battery.fits import Fits
from mireport.battery.implied import Contrasts, ItemLines
from mireport.battery.majorities import Implied, Majorities
from mireport.battery.methods import FULL_INFORMATION, METHODS, usual_method
from mireport.models.clusters import Clusters
from mireport.models.trait_waves import TraitWaves, fit_trait_waves
from mireport.sample.responses import Responses


def has_dropouts(fits: Fits) -> bool:
    """To skip most of a factor's items at a wave is to miss that wave for the factor."""
    factors = map(fits.scale.members, range(len(fits.scale.factors)))
    return any((np.isnan(cell[:, own]).mean(axis=1) > 0.5).any() for own in factors for cell in fits.responses.answers)


def source_for_everyone(fits: Fits, factor: int, method_declared: bool) -> Source | None:
    """Ordinal answers are taken as such even where the linear model decides for its full information.

    A linear model of them shrinks any change toward a floor or a ceiling. It serves where the ordinal one cannot.
    """
    plan, ordinal = fits.plan, usual_method(ordinal=True)
    full_information = METHODS[plan.primary].full_information
    if not full_information and not has_dropouts(fits):
        return source_of(fits, factor)
    wanted = not full_information or (ordinal in plan.methods and plan.judges_fit and not method_declared)
    if wanted and fits.scale.is_simple:
        source = source_of(_deciding_by(fits, ordinal), factor)
        if source and source.method == ordinal and (arms := _trait_in_arms(fits.responses, source)):
            return source._replace(lines=_EveryonesLines(**vars(source.lines), responses=fits.responses, arms=arms))
    return source_of(_deciding_by(fits, FULL_INFORMATION), factor)


def anchors_mean(fits: Fits, source: Source, majorities: Majorities, at: int) -> tuple[float, float, float] | None:
    """Of one contrast, the mean of what the declared anchors imply, and its limits."""
    weights = majorities.equal_weights[at] * np.isin(source.items, fits.plan.anchors or ())
    return with_limits(majorities, at, weights / weights.sum()) if weights.any() else None


def with_limits(majorities: Majorities, at: int, weights: np.ndarray) -> tuple[float, float, float]:
    values, covariance, _ = majorities.implied
    reach = np.broadcast_to(majorities.quantile, len(values))[at] * np.sqrt(weights @ covariance[at] @ weights)
    return weights @ values[at], weights @ values[at] - reach, weights @ values[at] + reach


def _deciding_by(fits: Fits, method: str) -> Fits:
    return fits if fits.plan.primary == method else Fits(fits.summaries, replace(fits.plan, primary=method), fits.scale)


def _trait_in_arms(responses: Responses, source: Source) -> list[TraitWaves] | None:
    if not (scalar := source.ladder.scalar).usable:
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
    return arms


@dataclass(frozen=True, kw_only=True)
class _EveryonesLines(ItemLines):
    responses: Responses
    arms: Sequence[TraitWaves]

    def differences(self, contrasts: Contrasts) -> Implied:
        """The items' departures from each other, around the full-information estimate with all of them equal.

        Dropout moves what all items imply alike, so it leaves their departures right.
        """
        responses, arms = self.responses, self.arms
        # (contrasts, cells)
        weights, shares = np.zeros((2, len(contrasts.cells), len(responses.groups)))
        np.put_along_axis(weights, contrasts.cells, contrasts.weights, axis=1)
        np.put_along_axis(shares, contrasts.cells, contrasts.shares, axis=1)
        variance = shares @ np.concatenate([arm.variances for arm in arms])
        estimate = weights @ np.concatenate([arm.means for arm in arms]) / np.sqrt(variance)
        in_means, in_variances = weights.T / np.sqrt(variance), shares.T * -estimate / (2 * variance)
        influences = [
            arm.on_means @ of_means + arm.on_variances @ of_variances
            for arm, of_means, of_variances in zip(
                arms, *map(responses.by_block, (in_means, in_variances)), strict=True
            )
        ]
        clusters = Clusters(responses.block_people)
        errors = np.array([clusters.variance_of_sum([own[:, at] for own in influences]) for at in range(len(estimate))])

        pairwise = super().differences(contrasts)
        centring = np.eye(self.loadings.shape[1]) - Majorities(pairwise).equal_weights[:, None, :]
        return pairwise._replace(
            values=np.vecdot(centring, pairwise.values[:, None, :]) + estimate[:, None],
            covariance=centring @ pairwise.covariance @ centring.mT + errors[:, None, None],
        )
