"""The odds that a row of answers comes from one group rather than another, if the scale is invariant.

They then depend on the answers only through the traits, so they are a logistic regression of the group on each trait's
expected value and square. Over time it is the conditional regression of which of a person's answers came first,
and in a trial it is both.

Where the model misfits, the trait that the groups differ in is not quite the model's. The regression may therefore
lean each trait score, for all groups alike and no further than misfit could explain. A lean is multiplied by the
groups' difference in the trait, so it does nothing where they are alike.
"""

from collections.abc import Callable
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.special import log_expit

from mireport.calibration.latent_responses import Posterior, ResponseModel

# Times the turn that an ignored factor on half of the items would give. One on more of them gives more.
_IGNORED_FACTOR = 3.0
_STYLE = 0.3  # in SDs of the trait score: how far response styles may lean it
# Styles only flatten the odds at the ends. A lean the other way would take up real bias.
_LEAN_BOUNDS = (-1, 1), (-1, 0), (-1, 0)
_RIDGE = 0.05  # keeps the odds finite where the groups do not overlap

# From log odds (rows, waves, groups) to the log-likelihood and its gradient in them.
Likelihood = Callable[[np.ndarray], tuple[float, np.ndarray]]


class Scores(NamedTuple):
    """Per row, wave and factor; each column has mean 0."""

    trait: np.ndarray  # (rows, waves, factors), with SD 1
    square: np.ndarray  # the expected square, in the same unit
    leans: np.ndarray  # (rows, waves, factors, kinds), each as large as it may be

    @classmethod
    def joined(cls, parts: list["Scores"]) -> "Scores":
        return cls(*(np.concatenate(columns, axis=2) for columns in zip(*parts, strict=True)))


def trait_scores(model: ResponseModel, posterior: Posterior, answered: np.ndarray, group_of: np.ndarray) -> Scores:
    """`answered` is (rows, waves, items), and `group_of` (rows, waves)."""
    sd = posterior.traits.std(axis=(0, 1))
    trait = (posterior.traits - posterior.traits.mean(axis=(0, 1))) / sd
    square = trait**2 + posterior.trait_variances / sd**2
    leans = [_leans(model, posterior, answered, group_of, factor) / factor_sd for factor, factor_sd in enumerate(sd)]
    return Scores(trait, square - square.mean(axis=(0, 1)), np.stack(leans, axis=2))


def _leans(
    model: ResponseModel, posterior: Posterior, answered: np.ndarray, group_of: np.ndarray, factor: int
) -> np.ndarray:
    """(rows, waves, kinds) in the trait's unit: toward an ignored factor, and two for response styles."""
    items = np.flatnonzero(model.loadings[:, factor])
    residual_sds = np.sqrt(np.diag(model.residual)[items])
    # In units of the residuals' SDs, where the model leaves a variance of 1 in each direction across the loadings.
    slopes = model.loadings[items, factor] / residual_sds
    across = np.eye(len(items)) - np.outer(slopes, slopes) / (slopes @ slopes)
    residuals = (posterior.responses - posterior.traits @ model.loadings.T)[..., items] / residual_sds @ across
    present, trait = answered[..., items].max(axis=-1), posterior.traits[..., factor]

    # Within the groups, so that bias itself is not taken for misfit.
    within, groups = residuals[present], group_of[present]
    for group in np.unique(groups):
        within[groups == group] -= within[groups == group].mean(axis=0)
    unseen = (posterior.response_variances[present][:, items] / residual_sds**2).mean(axis=0)
    expected = model.residual[np.ix_(items, items)] / np.outer(residual_sds, residual_sds) - np.diag(unseen)
    sizes, directions = np.linalg.eigh(within.T @ within / len(within) - across @ expected @ across)
    chance = 2 * np.sqrt(len(items) / len(within))  # the largest eigenvalue of noise (Marchenko & Pastur, 1967)
    excess = max(sizes[-1] - chance, 0)
    # A factor of that size turns the fitted trait by the angle excess / |slopes|².
    ignored = residuals @ directions[:, -1] * _IGNORED_FACTOR * excess / ((1 + excess) * np.linalg.norm(slopes))

    # Someone who favours the ends of the scale lies nearer its middle than their answers say.
    middles = model.means if model.thresholds is None else np.array([np.median(cuts) for cuts in model.thresholds])
    from_middle = trait - slopes @ ((middles - model.means)[items] / residual_sds) / (slopes @ slopes)
    spread = np.sqrt(np.square(residuals).sum(axis=-1) / np.maximum(answered[..., items].sum(axis=-1), 1))
    styles = np.stack([from_middle * (spread - spread[present].mean()), trait**3], axis=-1)
    plain = np.stack([np.ones_like(trait), trait, trait**2], axis=-1)
    styles -= plain @ np.linalg.lstsq(plain[present], styles[present])[0]
    styles *= _STYLE * trait[present].std() / np.maximum(styles[present].std(axis=0), 1e-9)
    return np.concatenate([ignored[..., None], styles], axis=-1) * present[..., None]


def group_likelihood(group_of: np.ndarray, weights: np.ndarray) -> Likelihood:
    """Multinomial. `group_of` is (rows, 1), and `weights` (rows,) have a mean of 1 in each group."""
    observed, counts = np.eye(group_of.max() + 1)[group_of], weights[:, None, None]
    log_sizes, counted = np.log(observed.mean(axis=0)), counts * observed

    def likelihood(log_odds: np.ndarray) -> tuple[float, np.ndarray]:
        log_odds = log_odds + log_sizes
        log_odds -= log_odds.max(axis=-1, keepdims=True)
        odds = np.exp(log_odds)
        total = odds.sum(axis=-1, keepdims=True)
        odds *= counts / total
        return float(np.vdot(counted, log_odds) - np.vdot(weights, np.log(total))), counted - odds

    return likelihood


def wave_likelihood(present: np.ndarray, weights: np.ndarray) -> Likelihood:
    """That each two waves at which a person was present (rows, waves) are not the other way round."""

    def likelihood(log_odds: np.ndarray) -> tuple[float, np.ndarray]:
        total, gradient = 0.0, np.zeros(log_odds.shape)
        for a, b in combinations(range(present.shape[1]), 2):
            both = present[:, a] & present[:, b]
            kept = log_expit(log_odds[:, a, a] + log_odds[:, b, b] - log_odds[:, a, b] - log_odds[:, b, a]) * both
            total += (weights * kept).sum()
            gradient[:, [a, b, a, b], [a, b, b, a]] -= (weights * np.expm1(kept))[:, None] * [1, 1, -1, -1]
        return total, gradient

    return likelihood


def cell_likelihood(arm_of: np.ndarray, present: np.ndarray, weights: np.ndarray) -> Likelihood:
    """Of the order of each person's waves within their arm, and of the arm given all waves. The groups are cells."""
    rows, waves = present.shape
    arms, wave = arm_of.max() + 1, np.arange(waves)
    of_waves, of_arms = wave_likelihood(present, weights), group_likelihood(arm_of[:, None], weights)

    def likelihood(log_odds: np.ndarray) -> tuple[float, np.ndarray]:
        by_arm = log_odds.reshape(rows, waves, arms, waves)
        order, in_own_arm = of_waves(by_arm[np.arange(rows), :, arm_of])
        arm, in_arms = of_arms(np.einsum("rwaw->ra", by_arm)[:, None])
        gradient = np.zeros(by_arm.shape)
        gradient[np.arange(rows), :, arm_of] = in_own_arm
        gradient[:, wave, :, wave] += in_arms[:, 0]
        return order + arm, gradient.reshape(log_odds.shape)

    return likelihood


def fit_log_odds(scores: Scores, groups: int, likelihood: Likelihood) -> np.ndarray:
    """(rows, waves, groups): of these answers in each group, up to a constant for the row and one for the group."""
    from scipy.optimize import minimize  # slow to import, and no worker needs it

    rows, _, factors, kinds = scores.leans.shape
    ones, leans = np.ones((*scores.trait.shape[:2], 1)), factors * kinds

    def split(parameters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The features (rows, waves, features), and each group's coefficients (features, groups)."""
        leaned = scores.trait + np.vecdot(scores.leans, parameters[:leans].reshape(factors, kinds))
        return np.concatenate([leaned, scores.square, ones], axis=-1), parameters[leans:].reshape(-1, groups)

    def loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        features, coefficients = split(parameters)
        value, in_odds = likelihood(features @ coefficients)
        in_leans = np.einsum("rwf,rwfk->fk", in_odds @ coefficients[:factors].T, scores.leans)
        gradient = np.append(in_leans, np.tensordot(features, in_odds, ((0, 1), (0, 1))))
        return (_RIDGE * parameters @ parameters / 2 - value) / rows, (_RIDGE * parameters - gradient) / rows

    bounds = list(_LEAN_BOUNDS) * factors + [(None, None)] * ((2 * factors + 1) * groups)
    options = {"ftol": 1e-14, "gtol": 1e-8, "maxiter": 1000}
    found = minimize(loss, np.zeros(len(bounds)), jac=True, method="L-BFGS-B", bounds=bounds, options=options)
    features, coefficients = split(found.x)
    return features @ coefficients
