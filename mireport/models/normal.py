"""The normal likelihood of means and covariances, with full information where answers are missing.

Everything is computed from the precision matrix K = Σ⁻¹. For a person who lacks the items m, the inverse of the
covariances of the others is P = K - K[:, m] K[m, m]⁻¹ K[m, :], so only small matrices are ever inverted.
In any `derivatives`, the first slots are the variables' own means, which move no covariance.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial

import numpy as np
from scipy.linalg import block_diag

from mireport.models.optimize import Stack, descend

_ELEMENTS = 2_000_000  # of the largest temporary array
_CACHED_ELEMENTS = 30_000  # of features at a time, which keeps them in the processor's cache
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
        missing = np.isnan(answers)
        self.size, self.variables = answers.shape
        lacking = np.bincount(np.flatnonzero(missing) // self.variables, minlength=self.size)
        # The complete rows as columns, centred, above a row of ones.
        self.whole = np.ones((self.variables + 1, self.size - np.count_nonzero(lacking)))
        self.whole_size, centred = self.whole.shape[1], self.whole[:-1]
        centred[:] = (answers[lacking == 0] if lacking.any() else answers).T
        self.whole_mean = centred.sum(axis=1) / max(self.whole_size, 1)
        centred -= self.whole_mean[:, None]
        self.whole_scatter = centred @ centred.T
        self._models_scored = 0
        self.gaps = []
        for number in np.flatnonzero(np.bincount(lacking)[1:]) + 1:
            people = np.flatnonzero(lacking == number)
            absent = np.nonzero(missing[people])[1].reshape(-1, number)
            order = np.lexsort(absent.T)
            for part in np.array_split(order, 1 + len(order) * self.variables**2 // _ELEMENTS):
                firsts = np.flatnonzero(np.diff(absent[part], axis=0, prepend=-1).any(axis=1))
                counts = np.diff(firsts, append=len(part))
                self.gaps.append(_Gaps(np.nan_to_num(answers[people[part]]), absent[part][firsts], counts))

        # Each mean and covariance from all who answered it: the others are added to the complete rows.
        rest = answers[np.flatnonzero(lacking)] - self.whole_mean
        present = ~np.isnan(rest)
        together = self.whole_size + present.T.astype(float) @ present
        self.answered, self.observed = together.diagonal(), together > 0
        shift = np.where(present, rest, 0).sum(axis=0) / self.answered
        self.means, self._rest = self.whole_mean + shift, np.where(present, rest - shift, 0)
        scatter = self.whole_scatter + self.whole_size * shift[:, None] * shift + self._rest.T @ self._rest
        self.pairwise = scatter / np.maximum(together, 1)
        self.constant = self.answered.sum() * np.log(2 * np.pi) / 2

    def score_products(self, forms: np.ndarray) -> np.ndarray:
        """Summed over the complete rows.

        A score is a quadratic form, so many people can enter by their fourth moments. Those cost as much as summing
        for about variables² / 60 models, and are made once that many have been asked for.
        """
        self._models_scored += 1
        if self.whole_size > self.variables**3 and self._models_scored > self.variables**2 / 60:
            root, moments = self._fourth_moments
            linear, a, b = forms @ root
            quadratic = _vech_of_products(a.T, b.T)
            quadratic[np.triu_indices(len(self.whole))[1] == self.variables] += linear.T
            return quadratic.T @ moments @ quadratic
        return self._products_of(partial(_scores, forms, self.variables), forms.shape[1])

    @cached_property
    def _fourth_moments(self) -> tuple[np.ndarray, np.ndarray]:
        """Of uncorrelated variables, and what takes those to `whole`. Nearly collinear items' moments would cancel."""
        sd = np.sqrt(np.where(self.whole_scatter.diagonal() > 0, self.whole_scatter.diagonal(), 1))
        values, vectors = np.linalg.eigh(self.whole_scatter / np.outer(sd, sd))
        spread, (first, second) = np.sqrt(np.maximum(values, 1e-14)), np.triu_indices(len(self.whole))
        root, whiten = block_diag(sd[:, None] * vectors * spread, 1), block_diag((vectors / spread).T / sd, 1)

        def pairs(people: np.ndarray) -> np.ndarray:
            white = whiten @ people
            return white[first] * white[second]

        return root, self._products_of(pairs, len(first))

    def _products_of(self, features: Callable[[np.ndarray], np.ndarray], size: int) -> np.ndarray:
        products, people = np.zeros((size, size)), max(_CACHED_ELEMENTS // size, 256)
        for first in range(0, self.whole_size, people):
            part = features(self.whole[:, first : first + people])
            products += part @ part.T
        return products

    @cached_property
    def saturated(self) -> tuple[float, np.ndarray, np.ndarray]:
        """The value, means and covariances of the saturated model; the value is NaN if it has no maximum."""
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
        rows = [self.whole[:-1].T + self.whole_mean]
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
            distances = np.einsum("vn,vn->n", np.linalg.inv(covariances) @ self.whole[:-1], self.whole[:-1])
            return float(self.variables + np.mean(distances**2)) / 2
        first, second = np.nonzero(np.triu(self.observed))
        unit, derivatives = np.eye(self.variables), np.zeros((3, 1, self.variables, self.variables + len(first)))
        derivatives[0, 0, :, : self.variables] = unit
        derivatives[1:, 0, :, self.variables :] = unit[:, first], unit[:, second]
        information, outer = Likelihood([self]).sandwich(means[None], covariances[None], derivatives)
        return float(np.trace(np.linalg.solve(information[0], outer[0])))

    @cached_property
    def independence(self) -> tuple[float, float]:
        """The value and the trace of the baseline model, in which the variables are unrelated."""
        variances = np.diagonal(self.pairwise)
        squares = np.square(self.whole[:-1] + (self.whole_mean - self.means)[:, None]), np.square(self._rest.T)
        kurtosis = sum(np.vecdot(part, part) for part in squares) / (self.answered * variances**2)
        return float(self.constant + self.answered @ (1 + np.log(variances)) / 2), float((1 + kurtosis).sum() / 2)


class Likelihood:
    """Of several blocks. Their complete rows enter through their moments, and are taken together on an array axis."""

    def __init__(self, blocks: Sequence[Block]) -> None:
        self._blocks = blocks
        self.sizes = np.array([block.size for block in blocks], float)
        self._whole_sizes = np.array([[block.whole_size] for block in blocks], float)
        self._whole_means = np.array([block.whole_mean for block in blocks])
        self._whole_scatters = np.array([block.whole_scatter for block in blocks])
        self._constant = sum(block.constant for block in blocks)
        self._gaps = [(place, gaps) for place, block in enumerate(blocks) for gaps in block.gaps]
        largest = [self._whole_scatters.size] + [gaps.answers.size * gaps.patterns.shape[1] for _, gaps in self._gaps]
        self._models_at_once = 1 + _ELEMENTS // max(largest)

    def evaluate(self, means: np.ndarray, covariances: np.ndarray) -> tuple[np.ndarray, ...]:
        """For a stack (models, blocks, ...): minus the log-likelihood, and its gradients in both arguments."""
        if len(means) > (size := self._models_at_once):
            parts = [self.evaluate(means[at:][:size], covariances[at:][:size]) for at in range(0, len(means), size)]
            return tuple(map(np.concatenate, zip(*parts, strict=True)))
        half_log_det, possible = _half_log_det(covariances)
        precision = np.linalg.inv(np.where(possible[:, None, None, None], covariances, np.eye(means.shape[-1])))
        total, scatter = self._whole_sums(means)
        value = self._constant + half_log_det @ self.sizes
        for block, gaps in self._gaps:
            residuals, unknown = gaps.complete(means[:, block], precision[:, block])
            total[:, block] += residuals.sum(axis=1)
            scatter[:, block] += residuals.mT @ residuals
            cells = np.arange(len(means))[:, None, None, None], gaps.patterns[:, :, None], gaps.patterns[:, None, :]
            np.add.at(scatter[:, block], cells, unknown * gaps.counts[:, None, None])
            # The second term takes back what the unknown part adds to tr(K scatter).
            value -= (np.linalg.slogdet(unknown)[1] + gaps.patterns.shape[1]) @ gaps.counts / 2
        value += np.einsum("mbij,mbij->m", precision, scatter) / 2
        in_covariances = (self.sizes[:, None, None] * precision - precision @ scatter @ precision) / 2
        return np.where(possible, value, np.inf), -(precision @ total[..., None])[..., 0], in_covariances

    def sandwich(self, means: np.ndarray, covariances: np.ndarray, derivatives: np.ndarray) -> tuple[np.ndarray, ...]:
        """Per block, the observed information but for the moments' second derivatives, and the scores' outer products.

        With z = P(y - μ), a person adds Σ_s P Σ_t (zz' - P/2) for covariances, μ_s'P μ_t for means, μ_s'P Σ_t z across.
        """
        moves, a, b = derivatives
        precision, (total, scatter) = np.linalg.inv(covariances), self._whole_sums(means)
        pull, summed = total[:, None] @ precision, self._whole_sizes[:, None] * precision
        information = paired_traces(precision, precision @ scatter @ precision - summed / 2, a, b)
        across = moves.mT @ (precision @ (a * (pull @ b) + b * (pull @ a)) + summed @ moves / 2)
        information += across + across.mT
        # For a complete row, each part of a score is linear in the row's column of `Block.whole`.
        to_pulls = np.concatenate([precision, precision @ (self._whole_means - means)[..., None]], axis=2)
        forms, outer = derivatives.swapaxes(0, 1).mT @ to_pulls[:, None], np.zeros_like(information)
        forms[:, 0, :, -1] -= (a * (precision @ b)).sum(axis=1)
        for place, block in enumerate(self._blocks):
            outer[place] = block.score_products(forms[place])
            if block.gaps:
                added = _sandwich_of_gaps(block.gaps, means[place], precision[place], derivatives[:, place])
                information[place] += added[0]
                outer[place] += added[1]
        return information, outer

    def _whole_sums(self, means: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Of the complete rows' residuals, and of their products."""
        shift = self._whole_means - means
        total = self._whole_sizes * shift
        return total, self._whole_scatters + total[..., :, None] * shift[..., None, :]


def paired_traces(p: np.ndarray, q: np.ndarray, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """tr(Σ_s P Σ_t Q) for all pairs of slots, where Σ_s = a_s b_s' + b_s a_s'."""
    traces, rest = np.zeros((len(a), a.shape[2], a.shape[2])), slice(a.shape[1], None)
    a, b = a[..., rest], b[..., rest]
    ap, aq = a.mT @ p, a.mT @ q
    mixed = (ap @ b) * (b.mT @ aq.mT)
    traces[:, rest, rest] = (ap @ a) * (b.mT @ q @ b) + (b.mT @ p @ b) * (aq @ a) + mixed + mixed.mT
    return traces


def _scores(forms: np.ndarray, variables: int, people: np.ndarray) -> np.ndarray:
    """(slots, people): μ_s'z + (a_s'z)(b_s'z), which is the score but for tr(P Σ_s) / 2."""
    scores, (a, b) = forms[0] @ people, forms[1:, variables:] @ people
    a *= b
    scores[variables:] += a
    return scores


def _vech_of_products(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Per column, the weights of the products x_i x_j (i ≤ j) in (a'x)(b'x)."""
    first, second = np.triu_indices(len(a))
    return (a[first] * b[second] + a[second] * b[first]) * np.where(first == second, 0.5, 1)[:, None]


def _sandwich_of_gaps(
    all_gaps: Sequence[_Gaps], means: np.ndarray, precision: np.ndarray, derivatives: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each pattern has its own P, so people are summed in vech coordinates before the derivatives enter."""
    moves, a, b = derivatives
    upper = np.triu_indices(len(means))
    vech = _vech_of_products(a, b)
    outer, products = np.zeros((a.shape[1], a.shape[1])), np.zeros((len(vech), len(vech)))
    cube, summed = np.zeros((len(means),) * 3), np.zeros_like(precision)
    for gaps in all_gaps:
        residuals, unknown = gaps.complete(means[None], precision[None])
        rows, counts = precision[gaps.patterns], gaps.counts
        inverses, pulls = precision - rows.mT @ unknown[0] @ rows, residuals[0] @ precision
        firsts, halves = np.cumsum(counts) - counts, inverses[:, *upper]
        spread = np.add.reduceat(pulls[:, upper[0]] * pulls[:, upper[1]], firsts)
        products += halves.T @ (spread - counts[:, None] * halves / 2)
        cube += np.tensordot(inverses, np.add.reduceat(pulls, firsts), (0, 0))
        summed += np.tensordot(counts, inverses, 1)
        scores = _scores(derivatives.mT, len(means), pulls.T) - np.repeat(vech.T @ halves.T, counts, axis=1)
        outer += scores @ scores.T
    across = moves.T @ ((cube + cube.mT)[:, *upper] @ vech + summed @ moves / 2)
    straight, crossed = _regrouping(len(means))
    both = (products + products.T).ravel()
    return across + across.T + vech.T @ (both.take(straight) + both.take(crossed)) @ vech, outer


@lru_cache(maxsize=2)
def _regrouping(variables: int) -> tuple[np.ndarray, np.ndarray]:
    """For the pairs (i, k) and (j, l): where P[i, j] Q[k, l] and P[i, l] Q[k, j] lie in vech(P) vech(Q)'."""
    first, second = np.triu_indices(variables)
    place = np.zeros((variables, variables), np.int64)
    place[first, second] = place[second, first] = np.arange(len(first))
    straight = place[first][:, first] * len(first) + place[second][:, second]
    return straight, place[first][:, second] * len(first) + place[second][:, first]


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
