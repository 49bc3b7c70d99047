"""The tables `group_fits`, `reliability` and `residuals`."""

from collections.abc import Iterator
from dataclasses import asdict
from itertools import combinations

import numpy as np

from mireport.analysis import Analysis
from mireport.battery.alone import OwnFit, fit_alone
from mireport.battery.methods import METHODS
from mireport.battery.scores import category_points
from mireport.errors import Notice
from mireport.models.reliability import omega
from mireport.results import Record
from mireport.tables.ladders import fit_record
from mireport.tables.once import once_per_analysis


@once_per_analysis
def own_fits(analysis: Analysis) -> list[OwnFit | None]:
    responses = analysis.responses
    return [fit_alone(responses, analysis.choice.plan, group) for group in range(len(responses.groups))]


def improper(fit: OwnFit, factor: int) -> bool:
    """Whether an item of the factor is a Heywood case, or has a runaway loading."""
    return bool(fit.solution.improper_items[0, fit.solution.model.layout.scale.members(factor)].any())


def group_fits(analysis: Analysis) -> Iterator[Record]:
    for group, fit in zip(analysis.responses.groups, own_fits(analysis), strict=True):
        yield {"group": group} | (fit_record(*fit) if fit else {"converged": False})


def reliability(analysis: Analysis) -> Iterator[Record]:
    responses = analysis.responses
    points = category_points(responses) if METHODS[analysis.choice.plan.structural].categorical else None
    for factor, name in enumerate(responses.scale.factors):
        for group, fit in zip(responses.groups, own_fits(analysis), strict=True):
            value = omega(fit.solution, factor, points) if fit and not improper(fit, factor) else None
            yield {"factor": name, "group": group, "omega": value}


def residuals(analysis: Analysis) -> Iterator[Record]:
    """Over time, within each wave. Where the configural model failed, the groups' own fits stand in."""
    responses, base = analysis.responses, analysis.fits.base
    items = responses.scale.items
    if base:
        layout = base[1].model.layout
        by_wave = base[0].residual_correlations(base[1]).reshape(layout.blocks, *(layout.waves, len(items)) * 2)
        matrices = dict(zip(responses.groups, np.concatenate(np.einsum("bwiwj->bwij", by_wave)), strict=True))
    else:
        fits = zip(responses.groups, own_fits(analysis), strict=True)
        matrices = {group: fit.estimator.residual_correlations(fit.solution)[0] for group, fit in fits if fit}
    for group, matrix in matrices.items():
        values = matrix[np.triu_indices(len(items), 1)].tolist()
        for (item, other), residual in zip(combinations(items, 2), values, strict=True):
            yield {"group": group, "item": item, "other": other, "residual": residual}


def notices(analysis: Analysis) -> Iterator[Record]:
    for group, fit in zip(analysis.responses.groups, own_fits(analysis), strict=True):
        if fit is None:
            message = (
                f"The model has no solution in {group} alone, so {group} has no fit or reliability of its own, and "
                "models of all groups may fail with it. Check its answers, or leave it out."
            )
            yield asdict(Notice("group-fit-failed", message, group=group, prominent=True)) | {"stage": "analysis"}
