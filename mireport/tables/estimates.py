"""The tables `latent` and `estimates`."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mireport.analysis import Analysis
from mireport.battery.methods import METHODS
from mireport.models.derived import latent_moments
from mireport.models.estimators import Estimator, block_covariances, covariance_at
from mireport.models.fitting import Solution
from mireport.models.parameters import LATENT_KINDS, SECOND_ORDER_KIND, Role
from mireport.models.standardised import standardised_values
from mireport.results.records.ladders import EstimateRecord, LatentRecord

_AT_ONCE = 500  # parameters whose covariances are held together, which bounds the memory


class _Fitted(NamedTuple):
    method: str
    model: str
    estimator: Estimator
    solution: Solution


class _Parameter(NamedTuple):
    position: int  # in the flat parameter vector
    kind: str
    factor: str
    group: str | None
    item: str | None
    other: str | None = None
    threshold: int | None = None


def latent(analysis: Analysis) -> Iterator[LatentRecord]:
    for method, model, estimator, solution in _fitted_models(analysis, configural=False):
        layout = solution.model.layout
        # The second-order factors have their means in a model of their own.
        factors = [
            one for one in range(len(layout.scale.latents)) if (one in layout.scale.higher) == (model == "scalar-2")
        ]
        for factor in factors:
            values, covariance = latent_moments(estimator, solution, factor)
            errors = _standard_errors(np.einsum("gii->gi", covariance))
            for group, label in enumerate(analysis.responses.groups):
                yield LatentRecord(
                    factor=layout.scale.latents[factor],
                    method=method,
                    estimator=estimator.name,
                    model=model,
                    group=label,
                    mean=values[group, 0] or 0.0,  # not −0.0
                    mean_se=errors[group, 0],
                    variance=values[group, 1],
                    variance_se=errors[group, 1],
                )


def estimates(analysis: Analysis) -> Iterator[EstimateRecord]:
    """A method's estimators differ only in the standard errors: the customary ones, and the deciding ones."""
    plan = analysis.choice.plan
    for method, model, estimator, solution in _fitted_models(analysis, configural=True):
        decides = method in (plan.primary, plan.structural) and estimator.name == plan.deciding(method)
        if not decides and estimator.name != plan.customary(method):
            continue
        groups = analysis.responses.groups
        parameters = [*_item_parameters(solution, groups), *_covariances(solution, groups)]
        positions = np.array([parameter.position for parameter in parameters])
        values = solution.theta.flat[positions].tolist()
        errors = _standard_errors(_variances(estimator, solution, positions)).tolist()
        standardised = standardised_values(solution, METHODS[method].link_variance).flat[positions].tolist()
        for parameter, value, error, standard in zip(parameters, values, errors, standardised, strict=True):
            yield EstimateRecord(
                factor=parameter.factor,
                method=method,
                estimator=estimator.name,
                model=model,
                group=parameter.group,
                parameter=parameter.kind,
                item=parameter.item,
                other=parameter.other,
                index=parameter.threshold,
                estimate=value,
                se=error,
                standardised=standard,
            )


def _variances(estimator: Estimator, solution: Solution, positions: np.ndarray) -> np.ndarray:
    if not solution.model.ties.size:
        return np.einsum("bii->bi", block_covariances(estimator, solution)).flat[positions]
    parts = np.array_split(positions, 1 + len(positions) // _AT_ONCE)
    return np.concatenate([np.diagonal(covariance_at(estimator, solution, part)) for part in parts])


def _standard_errors(variances: np.ndarray) -> np.ndarray:
    """NaN for what is fixed."""
    return np.sqrt(np.where(variances > 0, variances, np.nan))


def _fitted_models(analysis: Analysis, configural: bool) -> Iterator[_Fitted]:
    plan, partial_models = analysis.choice.plan, analysis.followup.partial_models
    for method, ladder in analysis.fits.ladders():
        solutions = {"configural": ladder.configural.standardised} if configural else {}
        for model in ("scalar", ladder.method.means_model):
            solutions[model] = _oriented(ladder.solution(model))
        for name in plan.estimators(method):
            for model, solution in solutions.items():
                if solution.converged:
                    yield _Fitted(method, model, ladder.estimator(name), solution)
    for part, models in partial_models.items():
        if (scalar := models.usable_scalar) and (linking := analysis.fits.linking(part)):
            for name in dict.fromkeys((plan.fitting(plan.linking), plan.deciding(plan.linking))):
                yield _Fitted(plan.linking, "partial", linking.ladder.estimator(name), _oriented(scalar))


def _oriented(solution: Solution) -> Solution:
    """A side factor has no key that the start could follow."""
    return solution if solution.model.layout.scale.is_simple else solution.oriented


def _item_parameters(solution: Solution, groups: tuple[str, ...]) -> Iterator[_Parameter]:
    """Those that are estimated."""
    layout, roles = solution.model.layout, solution.model.roles.tolist()
    scale, latents = layout.scale, layout.scale.latents
    factor_of = {column: factor for column, (_, factor) in zip(layout.columns("loading"), scale.loadings, strict=True)}
    thresholds = Counter[int]()  # so far, by item
    for column, (kind, owner) in enumerate(zip(layout.kind.tolist(), layout.owner.tolist(), strict=True)):
        thresholds[owner] += kind == "threshold"
        if kind in LATENT_KINDS or roles[column] == Role.FIXED:
            continue
        if kind == SECOND_ORDER_KIND:
            factor, item, other = dict(scale.paths)[owner], None, latents[owner]
        else:
            factor, item, other = factor_of.get(column, scale.factor_of[owner]), scale.items[owner], None
        shared, asked = roles[column] == Role.EQUAL, layout.exists[:, column]
        # A shared parameter is standardised in the first group that was asked its item.
        for group in [asked.argmax()] if shared else np.flatnonzero(asked):
            yield _Parameter(
                position=layout.positions[group, column],
                kind="residual_variance" if kind == "residual" else kind,
                factor=latents[factor],
                group=None if shared else groups[group],
                item=item,
                other=other,
                threshold=thresholds[owner] if kind == "threshold" else None,
            )


def _covariances(solution: Solution, groups: tuple[str, ...]) -> Iterator[_Parameter]:
    """Over time, a covariance names its waves."""
    layout = solution.model.layout
    scale = layout.scale
    for kind, pairs, names in (
        ("residual_covariance", layout.residual_pairs, scale.items),
        ("factor_covariance", layout.factor_pairs, scale.latents),
    ):
        of_items = kind == "residual_covariance"
        for block in range(layout.blocks):
            cells = groups[block * layout.waves : (block + 1) * layout.waves]
            for slot, pair in enumerate(zip(*pairs, strict=True), start=layout.slots[kind].start):
                (wave, first), (other_wave, second) = (divmod(member, len(names)) for member in pair)
                if of_items and not layout.asked[block, [first, second]].all():
                    continue
                yield _Parameter(
                    position=block * layout.size + slot,
                    kind=kind,
                    factor=scale.latents[scale.factor_of[first] if of_items else first],
                    group=cells[wave],
                    item=names[first] if of_items else None,
                    other=names[second] if wave == other_wave else f"{names[second]} ({cells[other_wave]})",
                )
