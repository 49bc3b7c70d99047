"""The tables `latent` and `estimates`."""

from collections.abc import Iterator

import numpy as np

from mireport.analysis import Analysis
from mireport.battery.methods import METHODS
from mireport.models.estimators import Estimator, block_covariances, covariance_at
from mireport.models.fitting import Solution
from mireport.models.parameters import LATENT_KINDS, Role
from mireport.results import Record


def latent(analysis: Analysis) -> Iterator[Record]:
    for identity, factors, estimator, solution in _solutions(analysis, configural=False):
        layout = solution.model.layout
        positions = np.array([layout.positions[:, layout.columns(kind)] for kind in LATENT_KINDS])
        means, variances = solution.theta.reshape(-1)[positions]
        mean_se, variance_se = standard_errors(estimator, solution, positions)
        for factor, name in enumerate(factors):
            for group, label in enumerate(analysis.responses.groups):
                cell = group, factor
                yield identity | {
                    "factor": name,
                    "group": label,
                    "mean": means[cell] + 0.0,
                    "mean_se": mean_se[cell],
                    "variance": variances[cell],
                    "variance_se": variance_se[cell],
                }


def estimates(analysis: Analysis) -> Iterator[Record]:
    """Under the estimator that decides: the others' estimates are the same."""
    for identity, _, estimator, solution in _solutions(analysis, configural=True):
        if estimator.name == METHODS[identity["method"]].deciding:
            records, positions = zip(*_parameters(solution, analysis.responses.groups), strict=True)
            values = solution.theta.reshape(-1)[list(positions)].tolist()
            errors = standard_errors(estimator, solution, np.array(positions)).tolist()
            for record, value, error in zip(records, values, errors, strict=True):
                yield identity | record | {"estimate": value, "se": error}


def standard_errors(estimator: Estimator, solution: Solution, positions: np.ndarray) -> np.ndarray:
    """NaN for what is fixed."""
    if solution.model.ties.size:
        parts = np.array_split(positions.ravel(), 1 + positions.size // 500)
        variances = np.concatenate([np.diagonal(covariance_at(estimator, solution, part)) for part in parts])
    else:
        variances = np.einsum("bii->bi", block_covariances(estimator, solution)).reshape(-1)[positions.ravel()]
    return np.sqrt(np.where(variances > 0, variances, np.nan)).reshape(positions.shape)


def _solutions(analysis: Analysis, configural: bool) -> Iterator[tuple[Record, tuple[str, ...], Estimator, Solution]]:
    plan = analysis.choice.plan
    for method, ladder in analysis.fits.ladders():
        solutions = {"configural": ladder.solutions[0].standardised} if configural else {}
        solutions["scalar"] = ladder.solutions[METHODS[method].models.index("scalar")]
        for name in plan.estimators(method):
            for model, solution in solutions.items():
                if solution.converged:
                    identity = {"method": method, "estimator": name, "model": model}
                    yield identity, solution.model.layout.scale.factors, ladder.estimator(name), solution
    if analysis.partial and analysis.estimator:
        identity = {"method": plan.structural, "estimator": analysis.estimator.name, "model": "partial"}
        yield identity, analysis.responses.scale.factors, analysis.estimator, analysis.partial


def _parameters(solution: Solution, groups: tuple[str, ...]) -> Iterator[tuple[Record, int]]:
    """Each estimated item parameter and covariance, with its position. Over time, a covariance names its waves."""
    layout, roles = solution.model.layout, solution.model.roles
    scale = layout.scale
    for column, (kind, item) in enumerate(zip(layout.kind.tolist(), layout.owner.tolist(), strict=True)):
        if kind in LATENT_KINDS or roles[column] == Role.FIXED:
            continue
        record = {
            "factor": scale.factors[scale.factor_of[item]],
            "parameter": "residual_variance" if kind == "residual" else kind,
            "item": scale.items[item],
            "index": column - int(layout.columns(kind, [item])[0]) + 1 if kind == "threshold" else None,
        }
        for group, label in enumerate((None,) if roles[column] == Role.EQUAL else groups):
            yield record | {"group": label}, layout.positions[group, column]

    for kind, pairs, names in (
        ("residual_covariance", layout.residual_pairs, scale.items),
        ("factor_covariance", layout.factor_pairs, scale.factors),
    ):
        for block in range(layout.blocks):
            for slot, pair in enumerate(zip(*pairs, strict=True), start=layout.slots[kind].start):
                (wave, first), (other_wave, second) = (divmod(member, len(names)) for member in pair)
                other = names[second] if wave == other_wave else f"{names[second]} ({groups[other_wave]})"
                record = {"parameter": kind, "group": groups[block + wave], "other": other, "factor": names[first]}
                if names is scale.items:
                    record |= {"factor": scale.factors[scale.factor_of[first]], "item": names[first]}
                yield record, block * layout.size + slot
