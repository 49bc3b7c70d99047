"""Thresholds, polychoric correlations and their sampling covariance, for all pairs and groups at once.

The estimates are Olsson's (1979) two-step ones, and their covariance is Muthén's (1984). In its usual
form, sums of score products stand for second derivatives, which holds only for bivariate normal latent responses. The
robust form has the derivatives themselves.

Tables have the shape (categories, categories, blocks x pairs), so that every operation runs along the long axis.
"""

from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from itertools import groupby
from operator import itemgetter

import numpy as np
from scipy.special import ndtr, ndtri, roots_legendre

from mireport.models.clusters import Clusters
from mireport.models.precision import Precision
from mireport.models.sampling import Sampling
from mireport.models.sandwich import BlockMeat, LinkedMeat
from mireport.sample.people import People

_LIMIT = np.arcsin(0.999)
_FAR = 30.0  # stands for the thresholds that an item with fewer categories lacks
_FLOOR = 1e-16
_LEAST_CURVATURE = 0.05  # times the score products, for a correlation at its limit, which is no maximum
_CHUNK = 2_000_000  # array elements made at a time from a large group


def normal_density(x: np.ndarray) -> np.ndarray:
    return np.exp(np.square(x) * -0.5) * 0.3989422804014327


class Polychorics:
    """Each block's answers are categories (people, variables), -1 for no answer."""

    def __init__(self, people: Sequence[People], categories: np.ndarray, precision: Precision) -> None:
        codes = [block.answers for block in people]
        self._people, self._codes, self._precision = people, codes, precision
        self.counts = np.array([len(block) for block in codes])  # of people, per block
        self.df = self.counts - 1  # what a block's squared residuals are multiplied by
        self.variables, self._width = len(categories), int(categories.max())
        self.pairs = np.triu_indices(self.variables, 1)
        self._real = np.arange(self._width - 1) < categories[:, None] - 1

        tables = np.array([self._cross_table(block) for block in people])  # (blocks, variables, K, variables, K)
        margins = np.einsum("bikik->bik", tables)
        self._answered = margins.sum(-1, keepdims=True)
        # A variable that nobody was asked gets even shares. Its statistics have no variance, and so no weight.
        margins = np.where(self._answered > 0, margins, np.arange(self._width) < categories[:, None])
        self._totals = margins.sum(-1, keepdims=True)
        self._below = np.cumsum(margins[..., :-1], -1) / self._totals
        self._cuts = np.where(self._real, ndtri(self._below), _FAR)
        self.thresholds, self.threshold_variable = self._cuts[:, self._real], np.nonzero(self._real)[0]

        first, second = self.pairs
        self._tables = tables.transpose(2, 4, 0, 1, 3)[..., first, second].reshape(self._width, self._width, -1)
        self._row_cuts, self._column_cuts = (self._per_pair(self._cuts, side) for side in self.pairs)
        row_shares, column_shares = (self._per_pair(margins / self._totals, side) for side in self.pairs)
        self._independent = row_shares[:, None] * column_shares
        self._product = self._row_cuts[:, None] * self._column_cuts
        self._half_squares = (self._row_cuts[:, None] ** 2 + self._column_cuts**2) / 2

        binary = np.tile((categories[first] == 2) & (categories[second] == 2), len(codes))
        self._angle, self._cells = self._maximise(_fill_empty_cell(self._tables, binary), row_shares, column_shares)
        self.correlations = np.sin(self._angle).reshape(len(codes), -1)
        self.observed = self._tables.sum((0, 1)).reshape(len(codes), -1) > 1  # else nobody saw both items

    @cached_property
    def matrices(self) -> np.ndarray:
        return self.square(self.correlations) + np.eye(self.variables)

    def square(self, by_pair: np.ndarray) -> np.ndarray:
        matrices = np.zeros((len(by_pair), self.variables, self.variables))
        matrices[:, *self.pairs] = by_pair
        return matrices + matrices.mT

    @cached_property
    def answering(self) -> np.ndarray:
        """(blocks, statistics): the people that each threshold and correlation rests on."""
        of_pairs = self._tables.sum((0, 1)).reshape(len(self._codes), -1)
        return np.hstack([self._answered[:, self.threshold_variable, 0], of_pairs])

    @cached_property
    def sampling(self) -> Sampling:
        """The usual form, as in lavaan."""
        return self._sampling(robust=False)

    @cached_property
    def robust_sampling(self) -> Sampling:
        return self._sampling(robust=True)

    def _sampling(self, robust: bool) -> Sampling:
        size, dtype = len(self.threshold_variable) + len(self.pairs[0]), self._precision.dtype
        covariance = np.zeros((len(self._codes), size, size), dtype)
        linked, clustered = None, self._clusters is not None and self._clusters.clustered
        if clustered:
            variance, between = self._between_clusters(robust)
            covariance[...], linked = between.blocks, None if isinstance(between, BlockMeat) else between
        else:
            for block, _, influence, weights_of_people in self._weighed_influences(robust):
                if weights_of_people is not None:
                    influence *= weights_of_people
                covariance[block] += influence @ influence.T
            variance = np.einsum("bii->bi", covariance).astype(float)
        weights = np.divide(1, np.sqrt(variance), out=np.zeros_like(variance), where=variance > 0)
        covariance *= weights.astype(dtype)[:, :, None]
        covariance *= weights.astype(dtype)[:, None, :]
        linked = linked and linked.transformed(lambda columns: columns * weights[:, :, None])
        return Sampling(weights, covariance, np.ones(len(self.threshold_variable), bool), linked, clustered)

    @cached_property
    def _clusters(self) -> Clusters | None:
        return Clusters(self._people) if self._people[0].design else None

    def _between_clusters(self, robust: bool) -> tuple[np.ndarray, BlockMeat | LinkedMeat]:
        """The variances (blocks, statistics) under the weights alone, and the covariance under the whole design."""
        assert self._clusters
        variance = np.zeros((len(self._codes), len(self.threshold_variable) + len(self.pairs[0])))
        totals: dict[int, np.ndarray] = {}
        for block, first, influence, weights in self._weighed_influences(robust):
            assert weights is not None
            variance[block] += np.square(influence) @ weights**2
            totals[block] = totals.get(block, 0) + self._clusters.totals(block, influence.T, first)
        return variance, self._clusters.covariance(list(totals.values()))

    def _weighed_influences(self, robust: bool) -> Iterator[tuple[int, int, np.ndarray, np.ndarray | None]]:
        """`influences`, with the place of each part's first person and, under a design, its people's weights."""
        for block, parts in groupby(self.influences(robust), key=itemgetter(0)):
            people, first = self._people[block], 0
            weights = people.weights.astype(self._precision.dtype) if people.design else None
            for _, influence in parts:
                yield block, first, influence, None if weights is None else weights[first:][: influence.shape[1]]
                first += influence.shape[1]

    def influences(self, robust: bool = False) -> Iterator[tuple[int, np.ndarray]]:
        """The block, and its people's influence on each statistic (statistics, people); in order, some at a time."""
        side = self._width + 1
        of_cut, of_cell = self._influence_tables(robust)
        variable_of, pairs = self.threshold_variable, len(self.pairs[0])
        offsets = np.append(np.arange(len(variable_of)) * side, len(variable_of) * side + np.arange(pairs) * side**2)
        for block, codes in enumerate(self._codes):
            cells = of_cell[..., block * pairs : (block + 1) * pairs].transpose(2, 0, 1)
            table = np.append(of_cut[block, self._real], cells).astype(self._precision.dtype)
            for chunk in np.array_split(codes, 1 + len(codes) * len(offsets) // _CHUNK):
                answers = np.ascontiguousarray(chunk.T) % np.int16(side)
                cell = np.concatenate([answers[variable_of], (answers * np.int16(side))[self.pairs[0]]])
                cell[len(variable_of) :] += answers[self.pairs[1]]
                yield block, table.take(cell + offsets[:, None])

    def _cross_table(self, people: People) -> np.ndarray:
        codes, columns = people.answers, self.variables * self._width
        table = np.zeros((columns, columns))
        indicators = np.eye(self._width + 1, self._width, dtype=float if people.design else np.float32)
        parts = 1 + len(codes) * columns // _CHUNK
        for chunk, weights in zip(np.array_split(codes, parts), np.array_split(people.weights, parts), strict=True):
            one_hot = indicators.take(chunk, axis=0).reshape(len(chunk), columns)
            if people.design:
                one_hot *= np.sqrt(weights)[:, None]
            table += one_hot.T @ one_hot
        return table.reshape(self.variables, self._width, self.variables, self._width)

    @staticmethod
    def _per_pair(values: np.ndarray, variables: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(values[:, variables].reshape(len(values) * len(variables), -1).T)

    def _maximise(self, counts: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Newton's method on asin ρ inside a bracket. Returns the angles and the cell probabilities."""
        row_means, column_means = (
            -np.diff(normal_density(cuts), axis=0, prepend=0, append=0) / np.maximum(shares, _FLOOR)
            for cuts, shares in ((self._row_cuts, rows), (self._column_cuts, columns))
        )
        # The first term of the tetrachoric series gives the start.
        covariance = np.einsum("abn,an,bn->n", counts, row_means, column_means) / np.maximum(counts.sum((0, 1)), 1)
        attenuation = (rows * row_means**2).sum(0) * (columns * column_means**2).sum(0)
        angle = np.arcsin(np.clip(covariance / attenuation, -0.9, 0.9))
        cells = self._independent + self._cell_change(np.zeros_like(angle), angle)
        low, high = np.full_like(angle, -2.0), np.full_like(angle, 2.0)
        for _ in range(60):
            sine, cosine = np.sin(angle), np.cos(angle)
            exponent = (self._product * sine - self._half_squares) / cosine**2
            rate = _exp(exponent) / (2 * np.pi)
            floored = np.maximum(cells, _FLOOR)
            score = _to_cells(rate) / floored
            second = _to_cells(rate * (self._product + 2 * sine * exponent)) / (floored * cosine)
            slope, outer, second = (np.einsum("abn,abn->n", counts, term) for term in (score, score * score, second))
            low, high = np.where(slope > 0, angle, low), np.where(slope < 0, angle, high)
            step = slope / np.maximum(np.maximum(outer - second, 0.2 * outer), 1e-12)
            room = 0.5 * (np.pi / 2 - np.sign(step) * angle)
            target = angle + np.sign(step) * np.minimum(np.abs(step), np.minimum(room, 0.4))
            target = np.clip(np.where((target < low) | (target > high), (low + high) / 2, target), -_LIMIT, _LIMIT)
            cells += self._cell_change(angle, target)
            # The error left is about the square of the last step.
            settled = np.abs(target - angle).max() < 0.03 * self._precision.tolerance**0.5
            angle = target
            if settled:
                break
        return angle, np.maximum(cells, _FLOOR)

    def _cell_change(self, start: np.ndarray, end: np.ndarray) -> np.ndarray:
        """Φ₂ grows along asin ρ by a plain exponential (Drezner & Wesolowsky, 1990), integrated by Gauss-Legendre."""
        span = np.abs(end - start) / (np.pi / 2 - np.maximum(np.abs(start), np.abs(end)))
        nodes, weights = _legendre(int(np.ceil(1 + 9 * np.sqrt(span.max()))))
        angles = start + np.outer(nodes, end - start)
        secants = 1 / np.cos(angles) ** 2
        total = np.zeros_like(self._product)
        for weight, sine, secant in zip(weights, np.sin(angles) * secants, secants, strict=True):
            total += weight * _exp(self._product * sine - self._half_squares * secant)
        return _to_cells(total * ((end - start) / (2 * np.pi)))

    def _influence_tables(self, robust: bool) -> tuple[np.ndarray, np.ndarray]:
        """One person's influence on a threshold by their answer, and on a correlation by their cell.

        The last category stands for no answer.
        """
        width = self._width
        at_or_below = np.arange(width) <= np.arange(width - 1)[:, None]
        of_cut = np.zeros((*self._cuts.shape, width + 1))
        scale = self._real / (self._totals * normal_density(self._cuts))
        of_cut[..., :-1] = (at_or_below - self._below[..., None]) * scale[..., None]

        sine, cosine = np.sin(self._angle), np.cos(self._angle)
        density = _exp((self._product * sine - self._half_squares) / cosine**2) / (2 * np.pi * cosine)
        score = _to_cells(density) / self._cells
        weighted = self._tables * score / self._cells
        information = np.einsum("abn,abn->n", self._tables, score * score)
        # Minus a second derivative of the log-likelihood is the score products less Σ n P''/P. Summed by parts, that
        # is the density's own derivative at each corner, times these weights.
        corners = density * np.diff(np.diff(self._tables / self._cells, axis=0), axis=1) if robust else None
        of_cell = np.zeros((width + 1, width + 1, len(sine)))
        of_cell[:-1, :-1] = score
        sides = (self._row_cuts, self._column_cuts), (self._column_cuts, self._row_cuts)
        for axis, (variables, (cuts, other)) in enumerate(zip(self.pairs, sides, strict=True)):
            table = weighted.swapaxes(0, axis)
            across = np.diff(ndtr((other - sine * cuts[:, None]) / cosine), axis=1, prepend=0, append=1)
            # The summed products of the correlation's score with each threshold's.
            products = normal_density(cuts) * np.einsum("abn,abn->an", across, table[:-1] - table[1:])
            if corners is not None:  # ∂ log φ₂/∂a = −(a − ρb) / (1 − ρ²)
                products += (corners.swapaxes(0, axis) * (cuts[:, None] - sine * other)).sum(axis=1) / cosine**2
            of_variables = of_cut[:, variables].reshape(-1, width - 1, width + 1)
            of_cell.swapaxes(0, axis)[...] -= np.einsum("kn,nka->an", products, of_variables)[:, None]
        if corners is not None:  # ∂ log φ₂/∂ρ = ρ / (1 − ρ²) + (ab (1 + ρ²) − ρ (a² + b²)) / (1 − ρ²)²
            rate = sine / cosine**2 + (self._product * (1 + sine**2) - 2 * sine * self._half_squares) / cosine**4
            information = np.maximum(information - (corners * rate).sum((0, 1)), _LEAST_CURVATURE * information)
        usable = self.observed.ravel() & (information > 1e-12)
        return of_cut, of_cell * np.divide(1, information, out=np.zeros_like(information), where=usable)


def _fill_empty_cell(counts: np.ndarray, binary: np.ndarray) -> np.ndarray:
    """Half a person moves into the one empty cell of a 2 x 2 table, keeping its margins, as in lavaan."""
    empty = counts[:2, :2] == 0
    checker = np.array([[0.5, -0.5], [-0.5, 0.5]])[:, :, None]
    filled = counts.copy()
    change = checker * 2 * (checker * empty).sum((0, 1)) * (binary & (empty.sum((0, 1)) == 1))
    filled[:2, :2] += change * np.where(change < 0, counts[:2, :2], 1).min((0, 1), initial=1)  # less of a light one
    return filled


def _to_cells(corners: np.ndarray) -> np.ndarray:
    """From a function of the inner corners, zero on the border, to its double difference over each cell."""
    padded = np.zeros((len(corners) + 2, len(corners) + 2, corners.shape[-1]))
    padded[1:-1, 1:-1] = corners
    rows = padded[1:] - padded[:-1]
    return rows[:, 1:] - rows[:, :-1]


def _exp(exponent: np.ndarray) -> np.ndarray:
    return np.exp(exponent.clip(-200.0, 200.0))  # underflow is slow


@cache
def _legendre(points: int) -> tuple[np.ndarray, np.ndarray]:
    nodes, weights = roots_legendre(points)
    return (nodes + 1) / 2, weights / 2
