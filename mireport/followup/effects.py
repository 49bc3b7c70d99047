"""How far the groups' expected scores lie apart at equal trait: dMACS, fMACS, Meade's indices and the bias in points.

D is the focal group's expected score minus the reference's. docs/effects.md has the formulas.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import chndtr, chndtrinc

from mireport.followup.latent import df_with_reference
from mireport.followup.one_factor import one_factor
from mireport.followup.scores import UPPER_TAIL, Z, category_points, quantile_95
from mireport.followup.weighted import WeightedScores
from mireport.models.estimators import Estimator
from mireport.models.expected import NODES, WEIGHTS, ExpectedScores, GradedScores, LinearScores
from mireport.models.fitting import Solution
from mireport.models.indices import allow_for_design
from mireport.sample.people import variance_df
from mireport.sample.responses import Responses


class Meade(NamedTuple):
    """Meade's (2010) indices, per item and then of the total: STDS, UETSDS and ETSSD."""

    sids: np.ndarray
    uids: np.ndarray
    essd: np.ndarray


class EffectIndices(NamedTuple):
    """Of one focal group, with 95% intervals. The total score has no dMACS or fMACS."""

    sids: float
    uids: float
    essd: float
    bias: float
    bias_low: float
    bias_high: float
    dmacs: float = np.nan
    dmacs_low: float = np.nan
    dmacs_high: float = np.nan
    dmacs_signed: float = np.nan
    fmacs: float = np.nan


def meade_indices(
    reference: ExpectedScores,
    focal: ExpectedScores,
    traits: np.ndarray,
    signs: np.ndarray,
    weights: np.ndarray | None = None,
) -> Meade:
    """`traits` are the focal members' scores, and `weights` theirs."""
    by_item = np.array([reference.at(traits), focal.at(traits)])
    expected = np.concatenate([by_item, (signs @ by_item)[:, None]], axis=1)
    gaps = expected[1] - expected[0]
    sids, uids = np.average([gaps, np.abs(gaps)], axis=-1, weights=weights)
    deviations = expected - np.average(expected, axis=-1, weights=weights, keepdims=True)
    variances = np.average(deviations**2, axis=-1, weights=weights) * len(traits) / np.float64(len(traits) - 1)
    return Meade(sids, uids, sids / np.sqrt(variances.mean(axis=0)))


def length_interval(
    length: np.ndarray, along: np.ndarray, total: np.ndarray, quantile: np.ndarray | float = Z
) -> tuple[np.ndarray, np.ndarray]:
    """95% limits for the length of a normal vector, given its sampling variance along itself and in all directions.

    Noise in any direction lengthens the vector, so the lower limit inverts length² / along ~ χ²(total / along, λ).
    The upper limit is the delta method's: inversion would put it below a very short estimate. A `quantile` of
    Student's t widens both as it would a plain interval.
    """
    along, total = along * (quantile / Z) ** 2, total * (quantile / Z) ** 2
    statistic, df = length**2 / along, total / along
    noncentrality = np.where(chndtr(statistic, df, 0) <= UPPER_TAIL, 0, chndtrinc(statistic, df, UPPER_TAIL))
    return np.sqrt(noncentrality * along), length + Z * np.sqrt(along)


class FactorEffects:
    """One factor in a model that links the groups' scales. Items are counted within the factor."""

    def __init__(self, responses: Responses, estimator: Estimator, solution: Solution, factor: int) -> None:
        self.responses, self.factor, layout = responses, factor, solution.model.layout
        self.members = list(responses.scale.members(factor))
        self._signs, self._graded = responses.scale.signs[self.members], layout.location == "threshold"
        place = layout.scale.factors.index(responses.scale.factors[factor])  # the model may be of this factor alone
        self._quantiles = quantile_95(df_with_reference(solution))
        self.proper = not solution.improper_factors[place]
        self._estimates, self._positions, self._latent, real, self._is_free, residuals = one_factor(
            estimator, solution, place
        )
        self.free: list[int] = np.flatnonzero(self._is_free.any(axis=1)).tolist()

        theta = self._estimates.values.reshape(-1)
        parts = list(zip(np.where(real, theta[self._positions], np.inf), *theta[self._latent].T, strict=True))
        self.curves: list[ExpectedScores]
        if self._graded:
            points = category_points(responses)[self.members]
            self.curves = [GradedScores(values, mean, variance, points) for values, mean, variance in parts]
        else:
            self.curves = [
                LinearScores(values, mean, variance, unique)
                for (values, mean, variance), unique in zip(parts, residuals, strict=True)
            ]

    @property
    def asked(self) -> np.ndarray:
        """(groups, items). What is computed for a group that was not asked an item means nothing."""
        return self.responses.asked[:, self.members]

    def item(self, item: int) -> list[EffectIndices]:
        """Each index of a free item, per focal group."""
        gaps, jacobians, covariances = self._gaps[:, item], self._jacobians[:, item], self._pair_covariances(item)
        people, sds = (values[:, item] for values in self._answer_spread)
        pair_df = people[0] + people[1:] - 2
        sd = ((people[0] - 1) * sds[0] + (people[1:] - 1) * sds[1:]) / pair_df

        def variance_of(weights: np.ndarray) -> np.ndarray:
            gradient = (weights[..., None, :] @ jacobians)[:, 0]
            return np.einsum("ga,gab,gb->g", gradient, covariances, gradient)

        bias, length = gaps @ WEIGHTS, np.sqrt(gaps**2 @ WEIGHTS)
        reach, of_sd = self._quantiles * np.sqrt(variance_of(WEIGHTS)), length**2 / (2 * pair_df)
        everywhere = np.vecdot(jacobians @ covariances, jacobians) @ WEIGHTS
        low, high = length_interval(
            length, variance_of(gaps * WEIGHTS / length[:, None]) + of_sd, everywhere + of_sd, self._quantiles
        )
        return self._by_group(
            item,
            dmacs=length / sd,
            dmacs_low=low / sd,
            dmacs_high=high / sd,
            dmacs_signed=bias / sd,
            fmacs=np.full(len(sd), self._scatter[item] / np.average(sds[people > 1], weights=people[people > 1] - 1)),
            bias=bias,
            bias_low=bias - reach,
            bias_high=bias + reach,
        )

    def total(self, others: Sequence["FactorEffects"] = ()) -> list[EffectIndices]:
        """The total score's indices, per focal group. With `others` of the same solution, the total of them all."""
        parts = [self, *others]
        signs = self.responses.scale.factor_signs[[part.factor for part in parts]] if others else np.ones(1)
        bias = signs @ [part._gaps @ WEIGHTS @ part._signs for part in parts]
        columns = np.tensordot(signs, [part._total_gradients for part in parts], 1)
        spread = self._estimates.estimator.covariance(self._estimates.solution, columns)
        reach = self._quantiles * np.sqrt((columns * spread).sum(axis=(0, 1)))
        found = self._by_group(-1, bias=bias, bias_low=bias - reach, bias_high=bias + reach)
        if not others:
            return found
        signed = signs @ [part._meade[:, 0, -1] for part in parts]  # the unsigned indices need one trait
        return [own._replace(sids=sids, uids=np.nan, essd=np.nan) for own, sids in zip(found, signed, strict=True)]

    @property
    def _total_gradients(self) -> np.ndarray:
        """(blocks, slots, focal groups): of the total's bias."""
        gradients = (WEIGHTS @ self._jacobians * self._signs[:, None])[:, self.free]
        columns = np.zeros((self._estimates.values.size, len(gradients)))
        for group, gradient in enumerate(gradients):
            np.add.at(columns[:, group], self._pair_positions[group, self.free], gradient)
        return self._estimates.in_parameters(columns)

    def contrasts(self, item: int) -> tuple[np.ndarray, int]:
        """Wald statistics that two groups share the item's free parameters, and their df.

        They are of the groups that were asked it, in `triu_indices` order.
        """
        groups = np.flatnonzero(self.asked[:, item])
        positions = self._positions[groups, item][:, self._is_free[item]]
        values = self._estimates.values.reshape(-1)[positions]
        blocks = self._covariance_blocks(positions)
        first, second = np.triu_indices(len(positions), 1)
        covariances = blocks[first, first] + blocks[second, second] - blocks[first, second] - blocks[second, first]
        gaps = values[first] - values[second]
        walds, people = np.vecdot(gaps, np.linalg.solve(covariances, gaps[..., None])[..., 0]), self.responses.people
        design_df = [variance_df([people[one], people[other]]) for one, other in groups[np.transpose([first, second])]]
        return allow_for_design(walds, positions.shape[1], design_df), positions.shape[1]

    @cached_property
    def _gaps(self) -> np.ndarray:
        """(focal groups, items, nodes): D at each focal group's own nodes."""
        reference, *focal = self.curves
        return np.array([curve.at(curve.nodes) - reference.at(curve.nodes) for curve in focal])

    @cached_property
    def _jacobians(self) -> np.ndarray:
        """(focal groups, items, nodes, parameters): of D, in the order of `_pair_positions`."""
        (reference, *focal), jacobians = self.curves, []
        for curve in focal:
            in_reference, reference_slope = reference.derivatives(curve.nodes)
            in_focal, focal_slope = curve.derivatives(curve.nodes)
            moves = np.column_stack([np.ones_like(NODES), NODES / (2 * np.sqrt(curve.variance))])
            jacobians.append(np.dstack([-in_reference, in_focal, (focal_slope - reference_slope)[..., None] * moves]))
        return np.array(jacobians)

    @cached_property
    def _pair_positions(self) -> np.ndarray:
        """(focal groups, items, parameters): the item's in the reference and the focal group, then the latent ones."""
        focal = self._positions[1:]
        latent = np.broadcast_to(self._latent[1:, None], (*focal.shape[:2], 2))
        return np.dstack([np.broadcast_to(self._positions[0], focal.shape), focal, latent])

    def _pair_covariances(self, item: int) -> np.ndarray:
        positions, places = np.unique(self._pair_positions[:, item], return_inverse=True)
        places = places.reshape(len(self.curves) - 1, -1)
        return self._estimates.covariance_at(positions)[places[:, :, None], places[:, None, :]]

    def _covariance_blocks(self, positions: np.ndarray) -> np.ndarray:
        """(groups, groups, parameters, parameters)."""
        covariance = self._estimates.covariance_at(positions.ravel())
        return covariance.reshape(*positions.shape, *positions.shape).swapaxes(1, 2)

    @cached_property
    def _answer_spread(self) -> tuple[np.ndarray, np.ndarray]:
        """(groups, items): the people who answered, and their answers' SD."""
        answers = [
            [WeightedScores.of(group.answers[:, item], group.of_items([])) for item in self.members]
            for group in self.responses.people
        ]
        people = np.array([[len(own) for own in group] for group in answers])
        return people, np.sqrt([[own.variance if len(own) > 1 else np.nan for own in group] for group in answers])

    @cached_property
    def _scatter(self) -> np.ndarray:
        """Per item, fMACS's numerator. The common trait is normal, with everyone's mean and variance."""
        shares = self.responses.sizes / self.responses.sizes.sum()
        means, variances = np.transpose([(curve.mean, curve.variance) for curve in self.curves])
        traits = shares @ means + np.sqrt(shares @ (variances + (means - shares @ means) ** 2)) * NODES
        expected = np.array([curve.at(traits) for curve in self.curves])
        own = shares[:, None] * self.asked / (shares @ self.asked)  # (groups, items)
        return np.sqrt((own * ((expected - np.einsum("gj,gjn->jn", own, expected)) ** 2 @ WEIGHTS)).sum(axis=0))

    @cached_property
    def _meade(self) -> np.ndarray:
        """(focal groups, indices, items and total)."""
        focal = [
            own.of_items(self.members)
            for own in (self.responses.coded_people if self._graded else self.responses.people)[1:]
        ]
        focal = [own.take(own.answering) for own in focal]
        return np.array(
            [
                meade_indices(self.curves[0], curve, curve.trait_scores(own.answers), self._signs, own.weights)
                for curve, own in zip(self.curves[1:], focal, strict=True)
            ]
        )

    def _by_group(self, item: int, **indices: np.ndarray) -> list[EffectIndices]:
        """These indices, each (focal groups,), with Meade's. The item -1 is the total."""
        indices |= dict(zip(Meade._fields, self._meade[..., item].T, strict=True))
        groups = range(len(self.curves) - 1)
        return [EffectIndices(**{name: float(values[group]) for name, values in indices.items()}) for group in groups]
