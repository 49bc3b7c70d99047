"""The means and covariances of one trait over the waves, by full information from ordinal answers.

Pairwise statistics describe a wave by those who stayed for it. Here a person's other waves speak for one that they
missed, which is right if leaving depends on earlier answers. The items' parameters are taken as known. The integral
over all waves is approximated by expectation propagation (Minka, 2001): each wave's answers stand in as one normal
observation of its trait.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

_REACH = 7.0  # SDs of the reference cell, on either side
_ROUNDS, _EM_STEPS, _SETTLED = 60, 8, 2e-4


class TraitWaves(NamedTuple):
    means: np.ndarray  # (waves,)
    variances: np.ndarray
    # (people, waves): each person's unweighted influence on them
    on_means: np.ndarray
    on_variances: np.ndarray


def fit_trait_waves(
    codes: np.ndarray, weights: np.ndarray, loadings: np.ndarray, thresholds: Sequence[np.ndarray]
) -> TraitWaves | None:
    """`codes` is (people, waves, items), -1 for no answer; residual variances are 1. None if it does not settle."""
    nodes = np.arange(-_REACH, _REACH, min(1 / np.sqrt(1 + loadings @ loadings), 0.3))
    logs = np.zeros((*codes.shape[:2], len(nodes)))
    for item, (loading, cuts) in enumerate(zip(loadings, thresholds, strict=True)):
        shares = np.diff(ndtr(cuts[:, None] - loading * nodes), axis=0, prepend=0, append=1)
        logs += np.vstack([np.log(np.maximum(shares, 1e-30)), np.zeros_like(nodes)])[codes[..., item]]
    present, unit, shares = (codes >= 0).any(axis=2), np.eye(codes.shape[1]), weights / weights.sum()

    means, covariance = np.zeros(len(unit)), (unit + 1) / 2
    precisions, shifts = np.zeros((2, *present.shape))  # of the stand-ins; a shift is precision times value

    def posterior() -> tuple[np.ndarray, np.ndarray]:
        prior = np.linalg.inv(covariance)
        spread = np.linalg.inv(prior + precisions[:, :, None] * unit)
        return np.vecdot(spread, (shifts + prior @ means)[:, None, :]), spread

    for _ in range(_ROUNDS):
        before = np.append(means, covariance)
        expected, spread = posterior()
        own = np.einsum("pww->pw", spread)
        cavity_precisions, cavity_shifts = 1 / own - precisions, expected / own - shifts
        tilted = logs + cavity_shifts[..., None] * nodes - cavity_precisions[..., None] * nodes**2 / 2
        tilted = np.exp(np.maximum(tilted - tilted.max(axis=2, keepdims=True), -50))
        first, second = (tilted @ nodes**power / tilted.sum(axis=2) for power in (1, 2))
        precisions = np.maximum(1 / (second - first**2) - cavity_precisions, 0) * present
        shifts = (first * (precisions + cavity_precisions) - cavity_shifts) * present
        for _ in range(_EM_STEPS):
            expected, spread = posterior()
            means = shares @ expected
            covariance = (expected - means).T * shares @ (expected - means) + np.tensordot(shares, spread, 1)
        # Where the waves correlate perfectly the covariances crawl on, long after the means have settled.
        moved = np.abs(np.append(means, covariance) - before)
        if moved[: len(means)].max() < _SETTLED and moved.max() < 10 * _SETTLED:
            return _with_influences(means, covariance, *posterior(), weights)
    return None


def _with_influences(
    means: np.ndarray, covariance: np.ndarray, expected: np.ndarray, spread: np.ndarray, weights: np.ndarray
) -> TraitWaves:
    """Scores over the observed information, which unlike the expected holds where answers are missing at random."""
    waves, prior = len(means), np.linalg.inv(covariance)
    first, second = np.triu_indices(waves)
    moves = np.zeros((len(first), waves, waves))  # of the covariance matrix, by each of its parameters
    moves[range(len(first)), first, second] = moves[range(len(first)), second, first] = 1
    pulls, inverses = (expected - means) @ prior, prior - prior @ spread @ prior
    moved = np.einsum("kvw,pw->pkv", moves, pulls)
    in_covariance = (np.vecdot(moved, pulls[:, None]) - np.einsum("pvw,kvw->pk", inverses, moves)) / 2

    weighted = inverses * weights[:, None, None]
    through = moved @ weighted  # (people, parameters, waves)
    products = np.tensordot(weighted, inverses, (0, 0))
    own = (
        np.tensordot(through, moved, ((0, 2), (0, 2)))
        - np.einsum("abcd,kbc,lda->kl", products, moves, moves, optimize=True) / 2
    )
    information = np.block([[weighted.sum(axis=0), through.sum(axis=0).T], [through.sum(axis=0), own]])
    influences = np.linalg.solve(information, np.hstack([pulls, in_covariance]).T).T
    return TraitWaves(means, covariance.diagonal(), influences[:, :waves], influences[:, waves:][:, first == second])
