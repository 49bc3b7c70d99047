"""One sample's moments and saturated model, and the likelihood of several."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mireport.models.clusters import Clusters
from mireport.models.normal.gaps import ELEMENTS, find_gaps, sandwich_of_gaps
from mireport.models.normal.scores import ScoreProducts, paired_traces, score_factors, scores_of
from mireport.models.optimize import Stack, descend
from mireport.sample.people import People

_ROWS = 1000  # transposed at a time, which keeps them in the processor's cache
_SATURATED_ROUNDS = 60


class Saturated(NamedTuple):
    value: float  # minus the log-likelihood; NaN if that has no maximum
    means: np.ndarray
    covariances: np.ndarray


class Block:
    """One sample's answers (people, variables), NaN where missing."""

    def __init__(self, people: People) -> None:
        answers, weights = people.answers, people.weights
        self._answers, self._clusters = answers, Clusters([people]) if people.design else None
        self.count, self.variables = answers.shape
        self.weight = float(self.count)  # the total that sums over people are divided or multiplied by
        lacking = np.bincount(np.flatnonzero(np.isnan(answers)) // self.variables, minlength=self.count)
        self._whole_rows = np.flatnonzero(lacking == 0)
        # The complete rows as columns, centred, above a row of ones.
        complete = answers[lacking == 0] if lacking.any() else answers
        of_whole, rest_rows = weights[self._whole_rows], np.flatnonzero(lacking)
        self.whole, self.whole_weight = np.empty((self.variables + 1, len(complete))), float(of_whole.sum())
        centred, self.whole[-1] = self.whole[:-1], 1
        for rows in (slice(first, first + _ROWS) for first in range(0, len(complete), _ROWS)):
            centred[:, rows] = complete[rows].T
        self.whole_mean = centred @ of_whole / (self.whole_weight or 1)
        centred -= self.whole_mean[:, None]
        self.whole_scatter = (centred * of_whole if people.design else centred) @ centred.T
        self.score_products = ScoreProducts(self.whole, self.whole_scatter)
        self.gaps = list(find_gaps(answers, weights, lacking))

        # Each mean and covariance from all who answered it: the others are added to the complete rows.
        rest, of_rest = answers[rest_rows] - self.whole_mean, weights[rest_rows]
        present = ~np.isnan(rest)
        together = self.whole_weight + present.T * of_rest @ present
        self.answered, self.observed = together.diagonal(), together > 0
        self.asked = self.answered > 0  # any other variable stays at mean 0 and variance 1, and adds nothing
        shift = of_rest @ np.where(present, rest, 0) / np.where(self.asked, self.answered, 1)
        self.means, self._rest = self.whole_mean + shift, np.where(present, rest - shift, 0)
        scatter = self.whole_scatter + self.whole_weight * shift[:, None] * shift + self._rest.T * of_rest @ self._rest
        self.pairwise = scatter / np.where(self.observed, together, 1) + np.diag(~self.asked)
        self.constant = self.answered.sum() * np.log(2 * np.pi) / 2

    @cached_property
    def saturated(self) -> Saturated:
        size, likelihood = self.variables, Likelihood([self])

        def evaluate(points: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            values, *gradients = likelihood.evaluate(
                points[:, None, :size], points[:, size:].reshape(-1, 1, size, size)
            )
            return values, np.hstack([part.reshape(len(points), -1) for part in gradients])

        def complete_data_step(gradients: np.ndarray, rows: np.ndarray) -> np.ndarray:
            """EM's step, which L-BFGS then lengthens where answers are missing."""
            spread = stack.points[0, size:].reshape(size, size)
            step = spread @ gradients[0, size:].reshape(size, size) @ spread
            return np.append(spread @ gradients[0, :size], step + step.T)[None] / self.weight

        covariances = np.diag(np.diagonal(self.pairwise)) if self.gaps else self.pairwise
        stack = Stack.at(np.append(self.means, covariances)[None], evaluate)
        for _ in range(_SATURATED_ROUNDS):
            descend(stack, stack.unfinished, evaluate, complete_data_step, 1e-7, 1e-7)
            if not len(stack.unfinished):
                break
        value = stack.values[0] if stack.converged[0] else np.nan
        return Saturated(float(value), stack.points[0, :size], stack.points[0, size:].reshape(size, size))

    def scores(self, means: np.ndarray, covariances: np.ndarray, derivatives: np.ndarray) -> np.ndarray:
        """(people, slots): the gradient of each person's log-likelihood, in the order of the answers."""
        (_, a, b), precision, factors = derivatives, np.linalg.inv(covariances), score_factors(derivatives)
        scores = np.empty((self.count, a.shape[1]))
        pulls = precision @ (self.whole[:-1] + (self.whole_mean - means)[:, None])
        offsets = (a * (precision @ b)).sum(axis=0)[:, None]
        scores[self._whole_rows] = scores_of(factors, offsets, np.vstack([pulls, self.whole[-1]])).T
        for gaps in self.gaps:
            inverses, pulls = gaps.inverses_and_pulls(means, precision)
            offsets = (a * (inverses @ b)).sum(axis=1)[gaps.pattern_of].T
            scores[gaps.rows] = scores_of(factors, offsets, np.vstack([pulls.T, np.ones(len(pulls))])).T
        return scores

    @cached_property
    def saturated_trace(self) -> float:
        value, means, covariances = self.saturated
        if np.isnan(value):
            return np.nan
        if not self.gaps and not self._clusters:  # Mardia's kurtosis gives it in closed form
            distances = np.einsum("vn,vn->n", np.linalg.inv(covariances) @ self.whole[:-1], self.whole[:-1])
            return float(self.variables + np.mean(distances**2)) / 2
        first, second = np.nonzero(np.triu(self.observed))
        unit, derivatives = np.eye(self.variables), np.zeros((3, 1, self.variables, self.variables + len(first)))
        exist = np.flatnonzero(np.append(self.asked, np.ones(len(first))))
        derivatives[0, 0, :, : self.variables] = unit
        derivatives[1:, 0, :, self.variables :] = unit[:, first], unit[:, second]
        information, outer = Likelihood([self]).sandwich(
            means[None], covariances[None], derivatives, not self._clusters
        )
        if self._clusters:
            outer = self._clusters.meat([self.scores(means, covariances, derivatives[:, 0])]).blocks
        return float(np.trace(np.linalg.solve(information[0][np.ix_(exist, exist)], outer[0][np.ix_(exist, exist)])))

    @cached_property
    def independence(self) -> tuple[float, float]:
        """The value and the trace of the baseline model, in which the variables are unrelated."""
        variances = np.diagonal(self.pairwise)
        value = float(self.constant + self.answered @ (1 + np.log(variances)) / 2)
        answered = np.where(self.asked, self.answered, 1)
        if self._clusters:
            z = (self._answers - self.means) / np.sqrt(variances)
            scores = np.nan_to_num(np.hstack([z, (z**2 - 1) / np.sqrt(2)]))  # each with an information of 1
            return value, float(self._clusters.variances([scores])[0] @ np.tile(1 / answered, 2))
        squares = np.square(self.whole[:-1] + (self.whole_mean - self.means)[:, None]), np.square(self._rest.T)
        kurtosis = sum(np.vecdot(part, part) for part in squares) / (answered * variances**2)
        return value, float((self.asked + kurtosis).sum() / 2)


class Likelihood:
    """Of several blocks. Their complete rows enter through their moments, and are taken together on an array axis."""

    def __init__(self, blocks: Sequence[Block]) -> None:
        self._blocks = blocks
        self.weights = np.array([block.weight for block in blocks], float)
        self._whole_weights = np.array([[block.whole_weight] for block in blocks], float)
        self._whole_means = np.array([block.whole_mean for block in blocks])
        self._whole_scatters = np.array([block.whole_scatter for block in blocks])
        self._constant = sum(block.constant for block in blocks)
        self._gaps = [(place, gaps) for place, block in enumerate(blocks) for gaps in block.gaps]
        largest = [self._whole_scatters.size] + [gaps.answers.size * gaps.patterns.shape[1] for _, gaps in self._gaps]
        self._models_at_once = 1 + ELEMENTS // max(largest)

    def evaluate(self, means: np.ndarray, covariances: np.ndarray) -> tuple[np.ndarray, ...]:
        """For a stack (models, blocks, ...): minus the log-likelihood, and its gradients in both arguments."""
        if len(means) > (size := self._models_at_once):
            parts = [self.evaluate(means[at:][:size], covariances[at:][:size]) for at in range(0, len(means), size)]
            return tuple(map(np.concatenate, zip(*parts, strict=True)))
        half_log_det, possible = _half_log_det(covariances)
        precision = np.linalg.inv(np.where(possible[:, None, None, None], covariances, np.eye(means.shape[-1])))
        total, scatter = self._whole_sums(means)
        value = self._constant + half_log_det @ self.weights
        for block, gaps in self._gaps:
            residuals, unknown = gaps.complete(means[:, block], precision[:, block])
            weighted = residuals * gaps.weights
            total[:, block] += weighted.sum(axis=1)
            scatter[:, block] += weighted.mT @ residuals
            cells = np.arange(len(means))[:, None, None, None], gaps.patterns[:, :, None], gaps.patterns[:, None, :]
            np.add.at(scatter[:, block], cells, unknown * gaps.totals[:, None, None])
            # The second term takes back what the unknown part adds to tr(K scatter).
            value -= (np.linalg.slogdet(unknown)[1] + gaps.patterns.shape[1]) @ gaps.totals / 2
        value += np.einsum("mbij,mbij->m", precision, scatter) / 2
        in_covariances = (self.weights[:, None, None] * precision - precision @ scatter @ precision) / 2
        return np.where(possible, value, np.inf), -(precision @ total[..., None])[..., 0], in_covariances

    def sandwich(
        self, means: np.ndarray, covariances: np.ndarray, derivatives: np.ndarray, with_products: bool
    ) -> tuple[np.ndarray, ...]:
        """Per block, the observed information but for the moments' second derivatives, and the scores' outer products.

        With z = P(y - μ), a person adds Σ_s P Σ_t (zz' - P/2) for covariances, μ_s'P μ_t for means, μ_s'P Σ_t z across.
        The products are those of people without a survey design, and 0 unless asked for.
        """
        moves, a, b = derivatives
        precision, (total, scatter) = np.linalg.inv(covariances), self._whole_sums(means)
        pull, summed = total[:, None] @ precision, self._whole_weights[:, None] * precision
        information = paired_traces(precision, precision @ scatter @ precision - summed / 2, a, b)
        across = moves.mT @ (precision @ (a * (pull @ b) + b * (pull @ a)) + summed @ moves / 2)
        information += across + across.mT
        # From a complete row's column of `Block.whole` to its z, above a 1.
        to_pulls = np.zeros((len(means), *[means.shape[1] + 1] * 2))
        to_pulls[:, :-1, :-1], to_pulls[:, -1, -1] = precision, 1
        to_pulls[:, :-1, -1:] = precision @ (self._whole_means - means)[..., None]
        factors, offsets = score_factors(derivatives) @ to_pulls[:, None], (a * (precision @ b)).sum(axis=1)
        outer = np.zeros_like(information)
        for place, block in enumerate(self._blocks):
            if with_products:
                outer[place] = block.score_products.summed(factors[place], offsets[place])
            if block.gaps:
                added = sandwich_of_gaps(
                    block.gaps, means[place], precision[place], derivatives[:, place], with_products
                )
                information[place] += added[0]
                outer[place] += added[1]
        return information, outer

    def _whole_sums(self, means: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Of the complete rows' residuals, and of their products."""
        shift = self._whole_means - means
        total = self._whole_weights * shift
        return total, self._whole_scatters + total[..., :, None] * shift[..., None, :]


def _half_log_det(matrices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Per model and block; and per model, whether all its matrices are positive definite by more than rounding."""
    try:
        pivots = np.einsum("mbii->mbi", np.linalg.cholesky(matrices))
    except np.linalg.LinAlgError:
        if len(matrices) == 1:
            return np.zeros(matrices.shape[:2]), np.zeros(1, bool)
        halves, possible = zip(*(_half_log_det(matrix[None]) for matrix in matrices), strict=True)
        return np.concatenate(halves), np.concatenate(possible)
    return np.log(pivots).sum(axis=2), (pivots**2 / np.einsum("mbii->mbi", matrices)).min(axis=(1, 2)) > 1e-10
