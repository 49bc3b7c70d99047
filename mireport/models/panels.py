"""People with similar scores, who share a window of the quadrature's nodes. Equal patterns of answers count once."""

from dataclasses import dataclass

import numpy as np

from mireport.models.item_curves import ItemCurves
from mireport.sample.people import People

_PANEL_ELEMENTS = 500_000
_ARRANGED = 100_000  # people at a time, which bounds the memory that their posteriors take
_CLIPPED = 1e-20  # a person's mass, if all of their nodes were


@dataclass
class Panel:
    """Of one group. Tables are (nodes, models, features + 2), and end in the log prior and a 1."""

    features: np.ndarray  # (patterns, features + 2); the last two add the prior and take off a base log-likelihood
    weights: np.ndarray  # (patterns,): the total of those who gave each pattern of answers
    base: float
    low: int  # the window, in which any of them has posterior mass
    high: int
    people: np.ndarray  # their places in the group, pattern by pattern
    counts: np.ndarray  # (patterns,): of people

    @property
    def answers(self) -> np.ndarray:
        """(patterns, features)."""
        return self.features[:, :-2]

    def posterior(self, table: np.ndarray, leak: float) -> tuple[np.ndarray, np.ndarray]:
        """People expected at (the window's nodes, models, patterns), and each model's log-likelihood less the base.

        The window grows until no more than `leak` lies at its edges.
        """
        nodes, models, width = table.shape
        while True:
            joint = table[self.low : self.high].reshape(-1, width) @ self.features.T
            joint.clip(-60, np.inf, out=joint)  # denormal numbers are slow; so is np.maximum
            posterior = np.exp(joint, out=joint).reshape(self.high - self.low, models, -1)
            mass = posterior.sum(axis=0)
            posterior *= self.weights / mass
            below, above = (posterior[:: len(posterior) - 1] @ self.features[:, -2]).max(axis=1).tolist()
            window = max(self.low - 2 * (below > leak), 0), min(self.high + 2 * (above > leak), nodes)
            if window == (self.low, self.high):
                loglik = np.log(mass) @ self.weights  # of changes from the base, so small
                if mass.min() < _CLIPPED:
                    loglik[mass.min(axis=1) < _CLIPPED] = -np.inf
                return posterior, loglik
            self.low, self.high = window


def arrange(group: People, curves: ItemCurves, nodes: np.ndarray, table: np.ndarray, leak: float) -> list[Panel]:
    """By the scores that one model's table (nodes, features + 2) gives."""
    some = np.array_split(np.arange(len(group)), 1 + len(group) // _ARRANGED)
    return [panel for people in some for panel in _arrange(group, people, curves, nodes, table, leak)]


def _arrange(
    group: People, people: np.ndarray, curves: ItemCurves, nodes: np.ndarray, table: np.ndarray, leak: float
) -> list[Panel]:
    answers, dtype = group.answers[people], table.dtype
    pattern_of, firsts = _patterns(answers)
    weights = np.bincount(pattern_of, group.weights[people]).astype(dtype)
    features = np.ones((len(firsts), table.shape[1]), dtype)
    features[:, :-2] = curves.features(answers[firsts], dtype)
    joint = table[:, :-1] @ features[:, :-1].T
    peak = joint.max(axis=0)
    posterior = np.exp((joint - peak).clip(-50, 0))
    mass = posterior.sum(axis=0)
    posterior /= mass
    features[:, -1] = -peak - np.log(mass)

    order = np.argsort(nodes.astype(dtype) @ posterior)
    features, posterior, weights = features.take(order, axis=0), posterior.take(order, axis=1), weights[order]
    rank_of = np.argsort(order)[pattern_of]
    people, counts, panels = people[np.argsort(rank_of)], np.bincount(rank_of), []
    edges = np.append(0, counts.cumsum())
    # A panel has a fixed cost, which the nodes that it leaves out repay sooner in a long scale.
    for rows in even_parts(len(order), min(max(_PANEL_ELEMENTS // table.size, 200), 1500)):
        used = np.flatnonzero(posterior[:, rows] @ weights[rows] > leak / 4)
        low, high = max(int(used[0]) - 1, 0), min(int(used[-1]) + 2, len(nodes))
        base, own = -features[rows, -1].astype(float) @ weights[rows], people[edges[rows.start] : edges[rows.stop]]
        panels.append(Panel(features[rows], weights[rows], base, low, high, own, counts[rows]))
    return panels


def _patterns(answers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's pattern of answers, and a row of each pattern. Sorting by one number for a row is quickest."""
    order = np.argsort(answers @ np.exp(np.linspace(0, 1, answers.shape[1])))
    ranked = np.ascontiguousarray(answers.T).take(order, axis=1)
    is_new, pattern_of = np.append(True, (ranked[:, 1:] != ranked[:, :-1]).any(axis=0)), np.empty(len(order), int)
    pattern_of[order] = is_new.cumsum() - 1
    return pattern_of, order[is_new]


def even_parts(count: int, most: int) -> list[slice]:
    """As few as will do, and of like size."""
    parts = -(-count // most)
    return [slice(count * at // parts, count * (at + 1) // parts) for at in range(parts)]
