"""Marginal maximum likelihood for one factor, on equally spaced nodes over each group's standardised trait."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike
from scipy.linalg import eigh
from scipy.linalg.lapack import dpotrf

from mireport.models.clusters import Clusters
from mireport.models.fitting import Objective
from mireport.models.item_curves import Gradient, ItemCurves
from mireport.models.log_gaps import LogGaps
from mireport.models.optimize import PARAMETERS, Coordinates
from mireport.models.panels import Panel, arrange, even_parts
from mireport.models.parameters import marked
from mireport.models.precision import Precision
from mireport.models.sandwich import BlockMeat, LikelihoodSandwich
from mireport.sample.people import People

_TABLE_ELEMENTS = 120_000  # keeps a stack's tables in the processor's cache
_FEWEST_MODELS = 10  # at a time, or the products are too thin to be fast
_FINEST = 0.03  # the closest that nodes come; slopes that need more have run away
_STEP = 1e-6
_RARE = 25  # people in a category, whose gap may then be half of its start
_HIGHEST_DEGREE = 24


class _Louis(NamedTuple):
    """The observed information is the complete less the lost (Louis, 1982). All are in the standardised slots."""

    complete: np.ndarray  # (blocks, item slots, item slots)
    lost: np.ndarray
    score_products: np.ndarray
    gradient: np.ndarray  # (blocks, item slots)
    scores: list[np.ndarray]  # per block (people, item slots), if they were asked for


class Marginal(Objective[LikelihoodSandwich]):
    """`thetas` (models, blocks, slots) are the parameters that the nodes have to serve."""

    costly_curvature = True

    def __init__(self, curves: ItemCurves, people: Sequence[People], thetas: np.ndarray, precision: Precision) -> None:
        self.layout, self.curves, self.precision, self.people = curves.layout, curves, precision, people
        layout = self.layout
        self._dtype = precision.dtype_for(max(map(len, people)))
        self._width = len(curves.feature_item)
        self._item_slots = layout.slots["mean"].start
        self._slot_item = layout.owner[: self._item_slots]
        # (items, most features): each item's features, padded with -1.
        features = np.bincount(curves.feature_item)
        self._by_item = np.full((len(features), features.max()), -1)
        self._by_item[np.arange(features.max()) < features[:, None]] = np.argsort(curves.feature_item, kind="stable")

        self._rank = np.tril(self._slot_item[:, None] == self._slot_item, -1).sum(axis=1)  # among its item's slots

        self._spacing = self._spacing_for(self._standardise(thetas)).min()
        side = np.ceil(precision.reach / self._spacing)
        self.nodes = np.arange(-side, side + 1) * self._spacing
        self._log_prior = -(self.nodes**2) / 2 - np.log(np.exp(-(self.nodes**2) / 2).sum())
        table, _ = self._tabulate(self._standardise(thetas[:1]), self._dtype)
        self._panels = [  # per block
            arrange(group, curves, self.nodes, own[:, 0], precision.leak)
            for group, own in zip(people, table, strict=True)
        ]
        self._base = sum(panel.base for panel in chain(*self._panels))
        self._clusters = Clusters(people) if people[0].design else None

    @cached_property
    def _has_rare_categories(self) -> bool:
        """Between two thresholds, in some group."""
        counts = np.array([sum(panel.weights @ panel.features for panel in own) for own in self._panels])
        return bool((counts[:, self.curves.inner_categories] < _RARE).any())

    def refined(self, thetas: np.ndarray) -> "Marginal | None":
        """The same objective on finer nodes, if these estimates have outgrown the present ones."""
        thetas = thetas[np.isfinite(self._spacing_for(self._standardise(thetas)))]
        if self._spacing_for(self._standardise(thetas)).min() > 0.85 * self._spacing:
            return None
        return Marginal(self.curves, self.people, thetas, self.precision)

    def evaluate(self, thetas: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        standard = self._standardise(thetas)
        possible = self.curves.possible(standard) & np.isfinite(standard).all(axis=(0, 2))
        # Nodes too far apart for the slopes show maxima that the likelihood does not have.
        possible &= self._spacing_for(standard) > self._spacing / 2
        values, in_standard = np.where(possible, -self._base, np.inf), np.zeros(standard.shape)
        rows, each = np.flatnonzero(possible), len(self.nodes) * self._width
        for part in even_parts(len(rows), max(_FEWEST_MODELS, _TABLE_ELEMENTS // (2 * each))):
            models = rows[part]
            for blocks in even_parts(len(standard), max(1, _TABLE_ELEMENTS // (len(models) * each))):
                loglik, gradient = self._log_likelihood(standard[blocks, models], self._panels[blocks])
                values[models] -= loglik
                in_standard[blocks, models] = -gradient
        return values, self._pull_back(thetas, in_standard.swapaxes(0, 1))

    def coordinates(self, origins: np.ndarray) -> Coordinates:
        return LogGaps(self.layout, origins) if self._has_rare_categories else PARAMETERS

    def curvature(self, theta: np.ndarray) -> np.ndarray:
        complete, lost, *_ = self._louis(theta, degree=2, with_scores=False)
        # At a group's own optimum, what is kept of the complete information is at least one less the reliability.
        # Away from it that share can reach zero, and steps would have no bound.
        least = 0.5 / (1 + self.curves.signal(self._standardise(theta[None])[:, 0]).sum(axis=-1))
        information = np.array([_floored(*block) for block in zip(complete - lost, complete, least, strict=True)])
        jacobian = self._jacobian(theta)
        return jacobian.mT @ information @ jacobian

    def sandwich(self, theta: np.ndarray) -> LikelihoodSandwich:
        complete, lost, outer, in_standard, scores = self._louis(
            theta, _HIGHEST_DEGREE, with_scores=True, by_person=bool(self._clusters)
        )
        jacobian = self._jacobian(theta)
        # The standardisation's second derivatives count, since a constrained model leaves each group with a gradient.
        latent = slice(self._item_slots, None)
        steps = _STEP * np.eye(self.layout.size)[latent, None, :]
        second = self._pull_back(theta + steps, in_standard) - self._pull_back(theta - steps, in_standard)
        hessian = jacobian.mT @ (complete - lost) @ jacobian
        hessian[:, latent] += second.swapaxes(0, 1) / (2 * _STEP)
        hessian[:, :, latent] = hessian[:, latent].mT
        if self._clusters:
            totals = [self._clusters.totals(block, own) @ jacobian[block] for block, own in enumerate(scores)]
            return LikelihoodSandwich(hessian, self._clusters.covariance(totals))
        return LikelihoodSandwich(hessian, BlockMeat(jacobian.mT @ outer @ jacobian))

    def scores(self, theta: np.ndarray) -> list[np.ndarray]:
        """The posterior mean of a person's scores at the nodes (Fisher's identity)."""
        scores = self._louis(theta, degree=0, with_scores=True, by_person=True).scores
        return [own @ jacobian for own, jacobian in zip(scores, self._jacobian(theta), strict=True)]

    def residual_shares(self, theta: np.ndarray) -> np.ndarray:
        return 1 / (1 + self.curves.signal(self._standardise(theta[None])[:, 0]))

    def expected_traits(self, theta: np.ndarray, block: int, items: Sequence[int]) -> np.ndarray:
        """(all items, people): EAP scores on the standardised trait, from `items` together with each item in turn."""
        whole = self._tabulate(self._standardise(theta[None]), self._dtype)[0][block, :, 0]
        table, log_prior, nodes = whole[:, : self._width], whole[:, [-2]], self.nodes.astype(self._dtype)
        scored = marked(items, self.layout.variables)
        held, others = scored[self.curves.feature_item], np.flatnonzero(~scored)
        extra = np.exp(table[:, ~held]).T
        membership = (self.curves.feature_item[~held] == others[:, None]).astype(self._dtype)
        scores = np.empty((self.layout.variables, len(self.people[block])))
        for panel in self._panels[block]:
            features = panel.answers.T
            joint = (table * held) @ features + log_prior
            joint = np.exp((joint - joint.max(axis=0)).clip(-50, 0))
            part = np.tile(nodes @ joint / joint.sum(axis=0), (self.layout.variables, 1))
            total, mass = (membership @ (weights @ joint * features[~held]) for weights in (extra * nodes, extra))
            part[others] = np.divide(total, mass, out=part[others], where=mass > 0)
            scores[:, panel.people] = part.repeat(panel.counts, axis=1)
        return scores

    def _spacing_for(self, standard: np.ndarray) -> np.ndarray:
        """Per model."""
        information = 1 + self.curves.signal(standard).sum(axis=-1).max(axis=0)
        return (self.precision.spacing / np.sqrt(information)).clip(_FINEST, self.precision.spacing / 2)

    def _standardise(self, thetas: np.ndarray) -> np.ndarray:
        """(blocks, models, item slots): the items' parameters on each group's own standard normal trait."""
        slots, thetas = self.layout.slots, thetas.swapaxes(0, 1)
        standard = thetas[..., : self._item_slots].copy()
        shift = self.layout.location_sign * thetas[..., slots["loading"]] * thetas[..., slots["mean"]]
        standard[..., slots[self.layout.location]] += shift[..., self.layout.location_variable]
        standard[..., slots["loading"]] *= np.sqrt(thetas[..., slots["variance"]])
        return standard

    def _pull_back(self, thetas: np.ndarray, in_standard: np.ndarray) -> np.ndarray:
        slots = self.layout.slots
        loadings, sd = thetas[..., slots["loading"]], np.sqrt(thetas[..., slots["variance"]])
        in_slopes = in_standard[..., slots["loading"]]
        in_locations = in_standard[..., slots[self.layout.location]]
        in_shift = self.layout.location_sign * in_locations @ self.layout.location_owner
        in_loadings = in_slopes * sd + in_shift * thetas[..., slots["mean"]]
        gradient = np.empty((*in_loadings.shape[:-1], self.layout.size))
        gradient[..., : self._item_slots], gradient[..., slots["loading"]] = in_standard, in_loadings
        gradient[..., slots["mean"].start] = np.vecdot(in_shift, loadings)
        gradient[..., slots["variance"].start] = np.vecdot(in_slopes, loadings) / (2 * sd[..., 0])
        return gradient

    def _jacobian(self, theta: np.ndarray) -> np.ndarray:
        return self._pull_back(theta[:, None, :], np.eye(self._item_slots))

    def _tabulate(self, standard: np.ndarray, dtype: DTypeLike) -> tuple[np.ndarray, Gradient]:
        table = np.empty((len(standard), len(self.nodes), standard.shape[1], self._width + 2), dtype)
        gradient = self.curves.tabulate(standard, self.nodes, table[..., : self._width])
        table[..., -2], table[..., -1] = self._log_prior[:, None], 1
        return table, gradient

    def _log_likelihood(self, standard: np.ndarray, panels: Sequence[list[Panel]]) -> tuple[np.ndarray, np.ndarray]:
        """Less the base, and its gradient: of some models in some blocks."""
        tables, gradient = self._tabulate(standard, self._dtype)
        counts, loglik = np.zeros((*tables.shape[:-1], self._width), self._dtype), np.zeros(standard.shape[1])
        for table, of_block, own in zip(tables, counts, panels, strict=True):
            for panel in own:
                posterior, of_panel = panel.posterior(table, self.precision.leak)
                loglik += of_panel
                sums = posterior.reshape(-1, len(panel.features)) @ panel.answers
                of_block[panel.low : panel.high] += sums.reshape(len(posterior), len(loglik), -1)
        return loglik, gradient(counts)

    def _slopes(self, theta: np.ndarray) -> tuple[np.ndarray, np.ndarray, Gradient]:
        """The table, its derivatives in `curves.units` (blocks, nodes, ranks, items, an item's features), its gradient.

        Items do not interact at a node, so one difference quotient serves the k-th parameter of every item. The
        table's models are `theta` and then those steps.
        """
        steps = np.zeros((self._rank.max() + 2, self._item_slots))
        steps[self._rank + 1, np.arange(self._item_slots)] = _STEP * self.curves.units
        table, gradient = self._tabulate(self._standardise(theta[None]) + steps, float)
        slopes = (table[:, :, 1:] - table[:, :, :1]).take(self._by_item, -1) * ((self._by_item >= 0) / _STEP)
        return table, slopes, gradient

    def _louis(self, theta: np.ndarray, degree: int, with_scores: bool, by_person: bool = False) -> _Louis:
        """A person's posterior covariance of the scores is projected on their posterior's orthonormal polynomials.

        Those go up to `degree`, or until they add nothing. Within a panel, single precision is ample for the scores.
        """
        items, rank = self.layout.variables, self._rank
        table, slopes, gradient = self._slopes(theta)
        slopes, table = slopes.astype(np.float32), table[:, :, :1].astype(self._dtype)

        counts = np.zeros((self.layout.blocks, len(self.nodes), 1, self._width))
        sums = np.zeros((2, self.layout.blocks, *[(rank.max() + 1) * items] * 2))  # by rank, then by item
        place = rank * items + self._slot_item
        of_people = [np.empty((len(group), len(place))) for group in self.people if by_person]
        for block, panel in ((block, panel) for block, own in enumerate(self._panels) for panel in own):
            posterior = panel.posterior(table[block], self.precision.leak)[0][:, 0]
            window, features = slice(panel.low, panel.high), panel.answers
            counts[block, window, 0] += posterior @ features
            polynomials = _polynomial_weights(posterior / panel.weights, self.nodes[window].astype(self._dtype), degree)
            in_window = slopes[block, window].reshape(len(posterior), -1).T
            chosen = (panel.features.T * np.sqrt(panel.weights)).astype(np.float32, order="C").take(self._by_item, 0)
            total = 0.0
            for power, weights in islice(enumerate(polynomials), 0 if with_scores else 1, None):
                by_feature = (in_window @ weights.astype(np.float32, copy=False)).reshape(-1, *chosen.shape)
                scores = np.einsum("rjfn,jfn->rjn", by_feature, chosen).reshape(-1, len(features))
                if by_person and not power:
                    of_patterns = (scores[place] / np.sqrt(panel.weights)).T / self.curves.units
                    of_people[block][panel.people] = of_patterns.repeat(panel.counts, axis=0)
                products = scores @ scores.T
                sums[min(power, 1), block] += products
                total += (added := products.trace())
                if added < total * self.precision.series:
                    break

        outer, lost = sums.take(place, -1).take(place, -2)
        gradients = -gradient(counts)
        change = (gradients[:, 1:] - gradients[:, :1])[:, rank] / (_STEP * self.curves.units[:, None])
        complete = change * (self._slot_item[:, None] == self._slot_item)
        units = np.outer(self.curves.units, self.curves.units)
        return _Louis((complete + complete.mT) / 2, lost / units, outer / units, gradients[:, 0], of_people)


def _floored(information: np.ndarray, complete: np.ndarray, least: float) -> np.ndarray:
    """With no less than this share of the complete information in any direction."""
    if not dpotrf(information - least * complete)[1] or dpotrf(complete)[1] or not np.isfinite(information).all():
        return information
    shares, directions = eigh(information, complete)
    directions = complete @ directions
    return directions * np.maximum(shares, 2 * least) @ directions.T


def _polynomial_weights(posterior: np.ndarray, nodes: np.ndarray, degree: int) -> Iterator[np.ndarray]:
    """Each person's posterior (nodes, people) times its orthonormal polynomials, by the three-term recurrence."""
    weights, current, previous, norm = posterior, np.ones_like(posterior), np.zeros_like(posterior), 0.0
    yield weights
    for _ in range(degree):
        following = (nodes[:, None] - nodes @ (weights * current)) * current - norm * previous
        weights = posterior * following
        norm = np.sqrt(np.einsum("qn,qn->n", weights, following) + 1e-12)
        previous, current, weights = current, following / norm, weights / norm
        yield weights
