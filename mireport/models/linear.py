"""The linear factor model's normal likelihood, with full information where answers are missing.

Everything is computed from the precision matrix K = Σ⁻¹. For a person who lacks the items m, the inverse of the
covariances of the others is P = K - K[:, m] K[m, m]⁻¹ K[m, :], so only small matrices are ever inverted.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from mireport.models.fitting import Objective, Sandwich
from mireport.models.optimize import Stack, descend
from mireport.models.parameters import Layout
from mireport.models.precision import Precision
from mireport.models.structure import Structure

_ELEMENTS = 2_000_000  # of the largest temporary array
_SATURATED_ROUNDS = 60


@dataclass(frozen=True)
class _Gaps:
    """People who lack the same number of answers, sorted by which."""

    answers: np.ndarray  # (people, variables), 0 where missing
    patterns: np.ndarray  # (patterns, missing): the variables lacking
    counts: np.ndarray  # of people per pattern

    @cached_property
    def pattern_of(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.counts)), self.counts)

    def complete(self, means: np.ndarray, precision: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For a stack of models: residuals with the missing ones at their expectation, and those ones' covariance."""
        unknown = np.linalg.inv(precision[:, self.patterns[:, :, None], self.patterns[:, None, :]])
        residuals = self.answers - means[:, None, :]
        cells = np.arange(len(self.answers))[:, None], self.patterns[self.pattern_of]
        pull = (residuals @ precision)[:, *cells]
        residuals[:, *cells] -= np.einsum("mnij,mnj->mni", unknown[:, self.pattern_of], pull)
        return residuals, unknown


class Block:
    """One independent sample's answers (people, variables), NaN where missing."""

    def __init__(self, answers: np.ndarray) -> None:
        self.answers, missing = answers, np.isnan(answers)
        self.size, self.variables = answers.shape
        lacking = missing.sum(axis=1)
        self._whole = answers[lacking == 0]
        self._whole_mean = self._whole.sum(axis=0) / max(len(self._whole), 1)
        self._whole_scatter = (self._whole - self._whole_mean).T @ (self._whole - self._whole_mean)
        self._constant = (answers.size - lacking.sum()) * np.log(2 * np.pi) / 2
        self.gaps = []
        for number in np.unique(lacking[lacking > 0]):
            people = np.flatnonzero(lacking == number)
            absent = np.nonzero(missing[people])[1].reshape(-1, number)
            order = np.lexsort(absent.T)
            for part in np.array_split(order, 1 + len(order) * self.variables**2 // _ELEMENTS):
                firsts = np.flatnonzero(np.diff(absent[part], axis=0, prepend=-1).any(axis=1))
                counts = np.diff(firsts, append=len(part))
                self.gaps.append(_Gaps(np.nan_to_num(answers[people[part]]), absent[part][firsts], counts))

        self.means = np.nanmean(answers, axis=0)
        centred, present = np.where(missing, 0, answers - self.means), 1.0 - missing
        together = present.T @ present
        self.observed = together > 0
        self.pairwise = centred.T @ centred / np.maximum(together, 1)

    def evaluate(self, means: np.ndarray, covariances: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For a stack: minus the log-likelihood, and its gradients in the means and the covariances."""
        half_log_det, possible = _half_log_det(covariances)
        precision = np.linalg.inv(np.where(possible[:, None, None], covariances, np.eye(self.variables)))
        shift = self._whole_mean - means
        total = len(self._whole) * shift
        scatter = self._whole_scatter + total[:, :, None] * shift[:, None, :]
        value = self._constant + self.size * half_log_det
        for gaps in self.gaps:
            residuals, unknown = gaps.complete(means, precision)
            total += residuals.sum(axis=1)
            scatter += residuals.mT @ residuals
            cells = np.arange(len(means))[:, None, None, None], gaps.patterns[:, :, None], gaps.patterns[:, None, :]
            np.add.at(scatter, cells, unknown * gaps.counts[:, None, None])
            # The second term takes back what the unknown part adds to tr(K scatter).
            value -= (np.linalg.slogdet(unknown)[1] + gaps.patterns.shape[1]) @ gaps.counts / 2
        value += np.einsum("mij,mij->m", precision, scatter) / 2
        in_covariances = (self.size * precision - precision @ scatter @ precision) / 2
        return np.where(possible, value, np.inf), -np.einsum("mij,mj->mi", precision, total), in_covariances

    @cached_property
    def saturated(self) -> tuple[float, np.ndarray, np.ndarray]:
        """The value, means and covariances of the saturated model; the value is NaN if it has no maximum."""
        size = self.variables

        def evaluate(points: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            value, in_means, in_covariances = self.evaluate(points[:, :size], points[:, size:].reshape(-1, size, size))
            return value, np.hstack([in_means, in_covariances.reshape(len(points), -1)])

        def complete_data_step(gradients: np.ndarray, rows: np.ndarray) -> np.ndarray:
            """EM's step, which L-BFGS then lengthens where answers are missing."""
            spread = stack.points[0, size:].reshape(size, size)
            step = spread @ gradients[0, size:].reshape(size, size) @ spread
            return np.append(spread @ gradients[0, :size], step + step.T)[None] / self.size

        covariances = np.diag(np.diagonal(self.pairwise)) if self.gaps else self.pairwise
        stack = Stack.at(np.append(self.means, covariances)[None], evaluate)
        for _ in range(_SATURATED_ROUNDS):
            descend(stack, stack.unfinished, evaluate, complete_data_step, 1e-7, 1e-7)
            if not len(stack.unfinished):
                break
        value = stack.values[0] if stack.converged[0] else np.nan
        return float(value), stack.points[0, :size], stack.points[0, size:].reshape(size, size)

    def completed(self, rng: np.random.Generator) -> np.ndarray:
        """The rows in some order, each missing answer drawn from its distribution under the saturated model."""
        _, means, covariances = self.saturated
        rows = [self._whole]
        for gaps in self.gaps:
            residuals, unknown = (part[0] for part in gaps.complete(means[None], np.linalg.inv(covariances)[None]))
            cells = np.arange(len(residuals))[:, None], gaps.patterns[gaps.pattern_of]
            noise = rng.standard_normal((*cells[1].shape, 1))
            residuals[cells] += (np.linalg.cholesky(unknown)[gaps.pattern_of] @ noise)[..., 0]
            rows.append(means + residuals)
        return np.vstack(rows)

    @cached_property
    def saturated_trace(self) -> float:
        value, means, covariances = self.saturated
        if np.isnan(value):
            return np.nan
        if not self.gaps:  # Mardia's kurtosis gives it in closed form
            centred = self.answers - means
            distances = np.vecdot(centred @ np.linalg.inv(covariances), centred)
            return float(self.variables + np.mean(distances**2)) / 2
        first, second = np.nonzero(np.triu(self.observed))
        unit, derivatives = np.eye(self.variables), np.zeros((3, self.variables, self.variables + len(first)))
        derivatives[0, :, : self.variables] = unit
        derivatives[1:, :, self.variables :] = unit[:, first], unit[:, second]
        information, outer = self.sandwich(means, covariances, derivatives)
        return float(np.trace(np.linalg.solve(information, outer)))

    @cached_property
    def independence(self) -> tuple[float, float]:
        """The value and the trace of the baseline model, in which the variables are unrelated."""
        variances = np.diagonal(self.pairwise)
        kurtosis = np.nanmean(np.square(np.square(self.answers - self.means)), axis=0) / variances**2
        answered = np.count_nonzero(~np.isnan(self.answers), axis=0)
        return float(self._constant + answered @ (1 + np.log(variances)) / 2), float((1 + kurtosis).sum() / 2)

    def sandwich(self, means: np.ndarray, covariances: np.ndarray, derivatives: np.ndarray) -> tuple[np.ndarray, ...]:
        """The observed information, but for the moments' second derivatives, and the scores' outer products."""
        moves, a, b = derivatives
        size, upper = self.variables, np.triu_indices(self.variables)
        halved = np.where(upper[0] == upper[1], 0.5, 1)[:, None]
        vech = (a[upper[0]] * b[upper[1]] + a[upper[1]] * b[upper[0]]) * halved if self.gaps else np.empty(0)
        information, outer = np.zeros((2, a.shape[1], a.shape[1]))
        products: np.ndarray | float = 0.0
        for inverses, pulls, counts in self._patterns(means, covariances):
            # With z = P(y - μ): Σ_s P Σ_t (zz' - P/2) for covariances, μ_s'P μ_t for means, μ_s'P Σ_t z across.
            if len(counts) == 1:
                inverse, total = inverses[0], pulls.sum(axis=0)
                information += paired_traces(inverse, pulls.T @ pulls - counts[0] * inverse / 2, a, b)
                across, offsets = inverse @ (a * (total @ b) + b * (total @ a)), (a * (inverse @ b)).sum(axis=0)
            else:
                firsts, halves = np.cumsum(counts) - counts, inverses[:, *upper]
                spread = np.add.reduceat(pulls[:, upper[0]] * pulls[:, upper[1]], firsts)
                products = products + halves.T @ (spread - counts[:, None] * halves / 2)
                cube = np.tensordot(inverses, np.add.reduceat(pulls, firsts), (0, 0))
                across, offsets = (cube + cube.mT)[:, *upper] @ vech, np.repeat(halves @ vech, counts, axis=0)
            across = moves.T @ (across + np.tensordot(counts, inverses, 1) @ moves / 2)
            information += across + across.T
            scores = pulls @ moves + (pulls @ a) * (pulls @ b) - offsets
            outer += scores.T @ scores
        if isinstance(products, np.ndarray):
            straight, crossed = _regrouping(size)
            products = (products + products.T).ravel()
            information += vech.T @ (products.take(straight) + products.take(crossed)) @ vech
        return information, outer

    def _patterns(self, means: np.ndarray, covariances: np.ndarray) -> Iterator[tuple[np.ndarray, ...]]:
        """Each pattern's P, each person's z, and the people per pattern."""
        precision = np.linalg.inv(covariances)
        if len(self._whole):
            for part in np.array_split(self._whole, 1 + self._whole.size * self.variables // (8 * _ELEMENTS)):
                yield precision[None], (part - means) @ precision, np.array([len(part)])
        for gaps in self.gaps:
            residuals, unknown = gaps.complete(means[None], precision[None])
            rows = precision[gaps.patterns]
            yield precision - rows.mT @ unknown[0] @ rows, residuals[0] @ precision, gaps.counts


class Linear(Objective):
    bounded = False

    def __init__(self, layout: Layout, blocks: Sequence[Block], precision: Precision) -> None:
        self.layout, self.blocks, self.precision = layout, blocks, precision
        self.moments = sum(int(np.triu(block.observed).sum()) + block.variables for block in blocks)
        self.complete = not any(block.gaps for block in blocks)

    def evaluate(self, thetas: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        structure = Structure(self.layout, thetas)
        values, in_means, in_covariances = self.in_moments(structure.means, structure.covariances)
        return values, structure.pull_back(in_means, in_covariances)

    def in_moments(self, means: np.ndarray, covariances: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Values, and gradients in the means and covariances, for a stack (models, blocks, ...)."""
        values, in_means, in_covariances = np.zeros(len(means)), np.empty(means.shape), np.empty(covariances.shape)
        for index, block in enumerate(self.blocks):
            size = _ELEMENTS // max(
                [block.variables**2] + [gaps.answers.size * gaps.patterns.shape[1] for gaps in block.gaps]
            )
            for first in range(0, len(means), size + 1):
                rows = slice(first, first + size + 1)
                value, *gradients = block.evaluate(means[rows, index], covariances[rows, index])
                values[rows] += value
                in_means[rows, index], in_covariances[rows, index] = gradients
        return values, in_means, in_covariances

    def curvature(self, theta: np.ndarray) -> np.ndarray:
        structure = Structure(self.layout, theta)
        return self.expected_information(structure.covariances, structure.derivatives())

    def expected_information(self, covariances: np.ndarray, derivatives: np.ndarray) -> np.ndarray:
        """Exact for complete data. Missing answers only scale it down, by each variable's share of answers."""
        moves, a, b = derivatives
        shares = self._answered_shares[:, :, None]
        precision = np.linalg.inv(covariances)
        for_means, for_covariances = (precision * (shares * shares.mT) ** power for power in (0.5, 0.25))
        information = moves.mT @ for_means @ moves + paired_traces(for_covariances, for_covariances / 2, a, b)
        return information * np.array([block.size for block in self.blocks])[:, None, None]

    @cached_property
    def _answered_shares(self) -> np.ndarray:
        return np.array([1 - np.isnan(block.answers).mean(axis=0) for block in self.blocks])

    def tangent(self, theta: np.ndarray) -> Sandwich:
        structure = Structure(self.layout, theta)
        moments = zip(
            self.blocks, structure.means, structure.covariances, structure.derivatives().swapaxes(0, 1), strict=True
        )
        information, outer = np.array([block.sandwich(*own) for block, *own in moments]).swapaxes(0, 1)
        # The pull-back is quadratic in the parameters, so a central difference gives the remaining term exactly.
        _, in_means, in_covariances = self.in_moments(structure.means[None], structure.covariances[None])
        steps = np.multiply.outer([1, -1], np.eye(self.layout.size))[:, :, None, :]
        ahead, behind = Structure(self.layout, theta + steps).pull_back(in_means, in_covariances)
        return Sandwich(information + (ahead - behind).swapaxes(0, 1) / 2, outer)

    def residual_shares(self, theta: np.ndarray) -> np.ndarray:
        structure = Structure(self.layout, theta)
        return structure.residuals / structure.variances


def paired_traces(p: np.ndarray, q: np.ndarray, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """tr(Σ_s P Σ_t Q) for all pairs of slots, where Σ_s = a_s b_s' + b_s a_s'."""
    ap, aq = a.mT @ p, a.mT @ q
    mixed = (ap @ b) * (aq @ b).mT
    return (ap @ a) * (b.mT @ q @ b) + (b.mT @ p @ b) * (aq @ a) + mixed + mixed.mT


@lru_cache(maxsize=2)
def _regrouping(variables: int) -> tuple[np.ndarray, np.ndarray]:
    """For the pairs (i, k) and (j, l): where P[i, j] Q[k, l] and P[i, l] Q[k, j] lie in vech(P) vech(Q)'."""
    first, second = np.triu_indices(variables)
    place = np.zeros((variables, variables), np.int64)
    place[first, second] = place[second, first] = np.arange(len(first))
    straight = place[first][:, first] * len(first) + place[second][:, second]
    return straight, place[first][:, second] * len(first) + place[second][:, first]


def _half_log_det(matrices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """And whether each matrix is positive definite by more than rounding."""
    try:
        pivots = np.einsum("mii->mi", np.linalg.cholesky(matrices))
    except np.linalg.LinAlgError:
        if len(matrices) == 1:
            return np.zeros(1), np.zeros(1, bool)
        halves, possible = zip(*(_half_log_det(matrix[None]) for matrix in matrices), strict=True)
        return np.concatenate(halves), np.concatenate(possible)
    return np.log(pivots).sum(axis=1), (pivots**2 / np.einsum("mii->mi", matrices)).min(axis=1) > 1e-10
