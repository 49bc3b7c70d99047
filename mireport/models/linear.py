"""The linear factor model: the normal likelihood of its implied means and covariances."""

from collections.abc import Sequence

import numpy as np

from mireport.models.clusters import Clusters
from mireport.models.fitting import Objective
from mireport.models.normal.likelihood import Block, Likelihood
from mireport.models.normal.scores import paired_traces
from mireport.models.parameters import Layout
from mireport.models.precision import Precision
from mireport.models.sandwich import BlockMeat, LikelihoodSandwich
from mireport.models.structure import Structure
from mireport.sample.people import People


class Linear(Objective[LikelihoodSandwich]):
    bounded = False

    def __init__(self, layout: Layout, people: Sequence[People], blocks: Sequence[Block], precision: Precision) -> None:
        self.layout, self.people, self.blocks, self.precision = layout, people, blocks, precision
        self.likelihood, self._clusters = Likelihood(blocks), Clusters(people) if people[0].design else None
        self.moments = int(np.triu([block.observed for block in blocks]).sum()) + int(layout.asked.sum())
        self.complete = not any(block.gaps for block in blocks)
        self._answered_shares = np.array([block.answered / block.weight for block in blocks])

    def evaluate(self, thetas: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        structure = Structure(self.layout, thetas)
        values, in_means, in_covariances = self.likelihood.evaluate(structure.means, structure.covariances)
        return values, structure.pull_back(in_means, in_covariances)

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
        return information * self.likelihood.weights[:, None, None]

    def sandwich(self, theta: np.ndarray) -> LikelihoodSandwich:
        structure = Structure(self.layout, theta)
        moments = structure.means, structure.covariances, structure.derivatives()
        information, outer = self.likelihood.sandwich(*moments, with_products=not self._clusters)
        _, in_means, in_covariances = self.likelihood.evaluate(structure.means[None], structure.covariances[None])
        hessian = information + structure.second_derivatives(in_means[0], in_covariances[0])
        return LikelihoodSandwich(
            hessian, self._clusters.meat(self.scores(theta)) if self._clusters else BlockMeat(outer)
        )

    def scores(self, theta: np.ndarray) -> list[np.ndarray]:
        structure = Structure(self.layout, theta)
        moments = zip(structure.means, structure.covariances, structure.derivatives().swapaxes(0, 1), strict=True)
        return [block.scores(*implied) for block, implied in zip(self.blocks, moments, strict=True)]

    def residual_shares(self, theta: np.ndarray) -> np.ndarray:
        return Structure(self.layout, theta).residual_shares
