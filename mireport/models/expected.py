"""Expected item scores as functions of the trait, in the data's own score points, and people's trait scores."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from mireport.models.polychoric import normal_density

# A standard normal trait. Equal spacing stays exact for steep items, where Gauss-Hermite nodes are too far apart.
NODES = np.linspace(-6, 6, 121)
WEIGHTS = normal_density(NODES) / normal_density(NODES).sum()
_PEOPLE_AT_ONCE = 500  # keeps their posteriors in the processor's cache


@dataclass(frozen=True)
class ExpectedScores(ABC):
    """One factor's items in one group. `parameters` has a row per item: its loading, then its locations."""

    parameters: np.ndarray
    mean: float
    variance: float

    @property
    def nodes(self) -> np.ndarray:
        """The traits that `WEIGHTS` average over in this group."""
        return self.mean + np.sqrt(self.variance) * NODES

    @abstractmethod
    def at(self, traits: np.ndarray) -> np.ndarray:
        """(items, traits)."""

    @abstractmethod
    def derivatives(self, traits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """In the item's parameters (items, traits, parameters), and in the trait (items, traits)."""

    @abstractmethod
    def trait_scores(self, answers: np.ndarray) -> np.ndarray:
        """The EAP scores of the people who answered any of the items."""


@dataclass(frozen=True)
class LinearScores(ExpectedScores):
    residuals: np.ndarray

    def at(self, traits: np.ndarray) -> np.ndarray:
        return self.parameters[:, 1:] + self.parameters[:, :1] * traits

    def derivatives(self, traits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        ones = np.ones((len(self.parameters), len(traits)))
        return np.stack([ones * traits, ones], axis=-1), ones * self.parameters[:, :1]

    def trait_scores(self, answers: np.ndarray) -> np.ndarray:
        answers = answers[~np.isnan(answers).all(axis=1)]
        loadings, intercepts = self.parameters.T
        weights = loadings / np.maximum(self.residuals, 1e-6 * loadings**2)  # a Heywood case measures without error
        evidence = np.nan_to_num(answers - intercepts) @ weights + self.mean / self.variance
        return evidence / (~np.isnan(answers) @ (weights * loadings) + 1 / self.variance)


@dataclass(frozen=True)
class GradedScores(ExpectedScores):
    """P(X ≥ k) = F(λη − τ_k). An item with fewer categories repeats its top score, and has infinite thresholds."""

    points: np.ndarray  # (items, categories): each category's score
    link: Callable[[np.ndarray], np.ndarray] = ndtr
    link_density: Callable[[np.ndarray], np.ndarray] = normal_density

    def at(self, traits: np.ndarray) -> np.ndarray:
        return self.points[:, :1] + np.einsum("jtk,jk->jt", self.link(self._distances(traits)), np.diff(self.points))

    def derivatives(self, traits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        rates = self.link_density(self._distances(traits)) * np.diff(self.points)[:, None, :]
        total = rates.sum(axis=-1)
        return np.concatenate([(total * traits)[..., None], -rates], axis=-1), total * self.parameters[:, :1]

    def trait_scores(self, answers: np.ndarray) -> np.ndarray:
        """`answers` are categories, -1 for none."""
        answers, nodes = answers[(answers >= 0).any(axis=1)], self.nodes
        shares = -np.diff(self.link(self._distances(nodes)), prepend=1, append=0)
        table = np.log(np.maximum(shares, 1e-300)).swapaxes(1, 2).reshape(-1, len(nodes))
        indicators, scores = np.eye(shares.shape[2] + 1, shares.shape[2]), []
        for people in np.array_split(answers, 1 + len(answers) // _PEOPLE_AT_ONCE):
            joint = indicators.take(people, axis=0).reshape(len(people), len(table)) @ table + np.log(WEIGHTS)
            posterior = np.exp(np.maximum(joint - joint.max(axis=1, keepdims=True), -60))
            scores.append(posterior @ nodes / posterior.sum(axis=1))
        return np.concatenate(scores)

    def _distances(self, traits: np.ndarray) -> np.ndarray:
        return (self.parameters[:, :1] * traits)[..., None] - self.parameters[:, None, 1:]
