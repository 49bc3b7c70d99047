"""Score tests of the residual covariances that a configural model leaves out."""

from dataclasses import dataclass
from typing import cast

import numpy as np

from mireport.models.dwls import Dwls, DwlsTangent
from mireport.models.estimators import Estimator
from mireport.models.fitting import Solution
from mireport.models.linear import Linear
from mireport.models.structure import Structure


@dataclass(frozen=True)
class Scores:
    """For each pair of items in each wave. The order is pair by pair, as in `pairs`, and wave by wave within."""

    pairs: np.ndarray  # (pairs, 2)
    waves: int
    score: np.ndarray  # (blocks, pairs x waves)
    information: np.ndarray  # what is left after the model's own parameters, scaled so that it starts at 1
    variance: np.ndarray  # of the scores

    def tests(self) -> tuple[np.ndarray, np.ndarray]:
        """Per pair, the statistic and df of freeing it in every group; 0 df if the model would not be identified."""
        shape = len(self.score), len(self.pairs), self.waves
        information, variance = (
            np.einsum("bpvpw->bpvw", matrix.reshape(*shape, *shape[1:])) for matrix in (self.information, self.variance)
        )
        open_ = np.linalg.eigvalsh(information)[..., 0].min(axis=0) > 1e-4
        score = self.score.reshape(shape)[:, open_]
        statistic = np.zeros(len(self.pairs))
        statistic[open_] = np.vecdot(score, np.linalg.solve(variance[:, open_], score[..., None])[..., 0]).sum(axis=0)
        return statistic, open_ * shape[0] * shape[2]

    def after_freeing(self, pair: int) -> "Scores":
        """To first order, without a refit."""
        own = slice(pair * self.waves, (pair + 1) * self.waves)
        link = np.linalg.solve(self.information[:, own, own], self.information[:, own]).mT
        half = self.variance[:, own] - self.variance[:, own, own] @ link.mT / 2
        return Scores(
            self.pairs,
            self.waves,
            self.score - (link @ self.score[:, own, None])[..., 0],
            self.information - link @ self.information[:, own],
            self.variance - np.concatenate([link, half.mT], axis=2) @ np.concatenate([half, link.mT], axis=1),
        )


def covariance_scores(estimator: Estimator, configural: Solution) -> Scores:
    objective, layout = configural.objective, configural.model.layout
    pairs = np.transpose(np.triu_indices(len(layout.scale.items), 1))
    first, second = (
        (pairs[:, :, None] + len(layout.scale.items) * np.arange(layout.waves)).swapaxes(0, 1).reshape(2, -1)
    )
    own = np.flatnonzero(configural.model.own[0])
    if isinstance(objective, Dwls):
        parts = _of_dwls(objective, configural, first, second)
    else:
        parts = _of_linear(cast(Linear, objective), configural, first, second, own)
        # The configural model's own scaling corrects for non-normality.
        df = estimator.degrees(configural.model.n_parameters)
        raw = 2 * (configural.value - sum(block.saturated[0] for block in cast(Linear, objective).blocks))
        parts = (
            *parts[:2],
            parts[2] * np.nan_to_num(raw / estimator.chisq(configural.value, df, estimator.traces(configural)), nan=1),
        )
    return Scores(pairs, layout.waves, *parts)


def _of_dwls(objective: Dwls, configural: Solution, first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, ...]:
    """A residual covariance moves one statistic, so its score is that statistic's weighted residual."""
    tangent, size = cast(DwlsTangent, configural.tangent), objective.layout.variables
    place = first * (2 * size - first - 1) // 2 + second - first - 1
    rows = objective.cuts + place
    across = np.concatenate(
        [np.zeros((len(configural.theta), objective.cuts, len(rows))), tangent.weighted.dense[:, rows].mT], 1
    )
    absorbed = configural.inverse @ across
    through = tangent.weighted.transposed_times(objective.gamma[:, :, rows]) - tangent.meat @ absorbed / 2
    shared = absorbed.mT @ through
    seen = objective.weights[:, rows] > 0
    return (
        tangent.residuals[:, place] * objective.weights[:, rows],
        seen[:, :, None] * np.eye(len(rows)) - across.mT @ absorbed,
        objective.gamma[:, rows[:, None], rows] - shared - shared.mT,
    )


def _of_linear(
    objective: Linear, configural: Solution, first: np.ndarray, second: np.ndarray, own: np.ndarray
) -> tuple[np.ndarray, ...]:
    structure, unit = Structure(objective.layout, configural.theta), np.eye(objective.layout.variables)
    extra = np.zeros((3, len(configural.theta), len(unit), len(first)))
    extra[1], extra[2] = unit[:, first], unit[:, second]
    derivatives = np.concatenate([structure.derivatives()[..., own], extra], axis=-1)
    whole, size = objective.expected_information(structure.covariances, derivatives), len(own)
    scale = 1 / np.sqrt(np.einsum("bii->bi", whole)[:, size:])
    left = whole[:, size:, size:] - whole[:, size:, :size] @ np.linalg.solve(
        whole[:, :size, :size], whole[:, :size, size:]
    )
    left *= scale[:, :, None] * scale[:, None, :]
    in_covariances = objective.likelihood.evaluate(structure.means[None], structure.covariances[None])[2][0]
    return -2 * in_covariances[:, first, second] * scale, left, left
