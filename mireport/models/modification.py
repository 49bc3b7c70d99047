"""Score tests of the residual covariances that a configural model leaves out."""

from dataclasses import dataclass

import numpy as np

from mireport.models.dwls import Dwls, DwlsSandwich
from mireport.models.fitting import Solution
from mireport.models.indices import PowerSums, allow_for_design, match_moments
from mireport.models.linear import Linear
from mireport.models.parameters import Layout
from mireport.models.sampling import Sampling
from mireport.models.structure import Structure
from mireport.sample.people import variance_df


@dataclass(frozen=True)
class ScoreTests:
    """For each pair of items in each wave. The order is pair by pair, as in `pairs`, and wave by wave within."""

    pairs: np.ndarray  # (pairs, 2)
    waves: int
    score: np.ndarray  # (blocks, pairs x waves)
    information: np.ndarray  # what is left after the model's freed parameters, scaled so that it starts at 1
    variance: np.ndarray  # of the scores
    design_df: np.ndarray | float = np.inf  # (blocks, 1): of that variance
    root: np.ndarray | None = None  # (blocks, pairs x waves, columns): of the variance, if clusters span the blocks

    def tests(self) -> tuple[np.ndarray, np.ndarray]:
        """Per pair, the statistic and df of freeing it in every group; 0 df if the model would not be identified."""
        shape = len(self.score), len(self.pairs), self.waves
        information, variance = (
            np.einsum("bpvpw->bpvw", matrix.reshape(*shape, *shape[1:])) for matrix in (self.information, self.variance)
        )
        open_ = np.linalg.eigvalsh(information)[..., 0].min(axis=0) > 1e-4
        score = self.score.reshape(shape)[:, open_]
        statistic = np.zeros(len(self.pairs))
        walds = np.vecdot(score, np.linalg.solve(variance[:, open_], score[..., None])[..., 0])
        statistic[open_] = allow_for_design(walds, self.waves, self.design_df).sum(axis=0)
        if self.root is not None:  # the blocks' statistics are then correlated
            white = np.linalg.solve(np.linalg.cholesky(variance[:, open_]), self.root.reshape(*shape, -1)[:, open_])
            white = white.swapaxes(0, 1).reshape(white.shape[1], -1, white.shape[-1])
            squares = np.square(white @ white.mT).sum(axis=(1, 2))
            statistic[open_] = match_moments(statistic[open_], white.shape[1], PowerSums(white.shape[1], squares))
        statistic[np.isnan(statistic)], open_ = 0, open_ & ~np.isnan(statistic)
        return statistic, open_ * shape[0] * shape[2]

    def after_freeing(self, pair: int) -> "ScoreTests":
        """To first order, without a refit."""
        freed = slice(pair * self.waves, (pair + 1) * self.waves)
        link = np.linalg.solve(self.information[:, freed, freed], self.information[:, freed]).mT
        half = self.variance[:, freed] - self.variance[:, freed, freed] @ link.mT / 2
        return ScoreTests(
            self.pairs,
            self.waves,
            self.score - (link @ self.score[:, freed, None])[..., 0],
            self.information - link @ self.information[:, freed],
            self.variance - np.concatenate([link, half.mT], axis=2) @ np.concatenate([half, link.mT], axis=1),
            self.design_df,
            None if self.root is None else self.root - link @ self.root[:, freed],
        )


def dwls_score_tests(objective: Dwls, configural: Solution[DwlsSandwich], sampling: Sampling) -> ScoreTests:
    """A residual covariance moves one statistic, so its score is that statistic's weighted residual."""
    layout, sandwich = objective.layout, configural.sandwich
    pairs, first, second = _candidates(layout)
    place = first * (2 * layout.variables - first - 1) // 2 + second - first - 1  # among the correlations
    rows = objective.cuts + place
    # With E those statistics' unit columns: D'E and VD'E, each (blocks, slots, candidates).
    across = np.concatenate(
        [np.zeros((layout.blocks, objective.cuts, len(rows))), sandwich.weighted.dense[:, rows].mT], 1
    )
    absorbed = configural.inverse @ across
    # The scores are E'(I - DVD') times the weighted statistics, whose covariance is Γ times these SDs.
    gamma, sds = sampling.gamma, sampling.sds_under(objective.weights)
    scaled = sandwich.weighted.weighted(sds)
    meat = sandwich.meat if sampling is objective.sampling else scaled.meat(sampling)
    through = scaled.transposed_times(gamma[:, :, rows]) * sds[:, None, rows] - meat.blocks @ absorbed / 2
    shared = absorbed.mT @ through
    seen = objective.weights[:, rows] > 0
    root = sampling.linked.root if sampling.linked else None
    if root is not None:
        root = root[:, rows] * sds[:, rows, None] - absorbed.mT @ scaled.transposed_times(root)
    return ScoreTests(
        pairs,
        layout.waves,
        score=sandwich.residuals[:, place] * objective.weights[:, rows],
        information=seen[:, :, None] * np.eye(len(rows)) - across.mT @ absorbed,
        variance=gamma[:, rows[:, None], rows] * sds[:, rows, None] * sds[:, None, rows] - shared - shared.mT,
        design_df=np.array([[variance_df([block])] for block in objective.people]),
        root=root,
    )


def linear_score_tests(objective: Linear, configural: Solution, scaling: float) -> ScoreTests:
    """From the expected information. `scaling` is how much more than that the scores vary."""
    layout, free = objective.layout, configural.model.untied_slots
    pairs, first, second = _candidates(layout)
    structure, unit = Structure(layout, configural.theta), np.eye(layout.variables)
    extra = np.zeros((3, layout.blocks, layout.variables, len(first)))
    extra[1], extra[2] = unit[:, first], unit[:, second]
    derivatives = np.concatenate([structure.derivatives()[..., free], extra], axis=-1)
    whole, size = objective.expected_information(structure.covariances, derivatives), len(free)
    diagonal = np.einsum("bii->bi", whole)
    unasked = diagonal == 0
    scale = ~unasked[:, size:] / np.sqrt(diagonal + unasked)[:, size:]
    diagonal += unasked
    # The Schur complement of the model's parameters, (blocks, candidates, candidates).
    left = whole[:, size:, size:] - whole[:, size:, :size] @ np.linalg.solve(
        whole[:, :size, :size], whole[:, :size, size:]
    )
    left *= scale[:, :, None] * scale[:, None, :]
    _, _, (in_covariances,) = objective.likelihood.evaluate(structure.means[None], structure.covariances[None])
    score = -2 * in_covariances[:, first, second] * scale
    return ScoreTests(pairs, layout.waves, score, information=left, variance=left * scaling)


def _candidates(layout: Layout) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """All pairs of items (pairs, 2), and the two variables of each pair in each wave (pairs x waves,)."""
    items = len(layout.scale.items)
    pairs = np.transpose(np.triu_indices(items, 1))
    first, second = (pairs[:, :, None] + items * np.arange(layout.waves)).swapaxes(0, 1).reshape(2, -1)
    return pairs, first, second
