"""The tables `group_fits`, `reliability` and `residuals`."""

from collections.abc import Iterator
from itertools import combinations

from mireport.analysis import Analysis
from mireport.results.records.base_model import GroupFitRecord, ReliabilityRecord, ResidualRecord
from mireport.tables.fields import NO_FIT, fit_fields


def group_fits(analysis: Analysis) -> Iterator[GroupFitRecord]:
    for group, fit in zip(analysis.responses.groups, analysis.followup.group_fits, strict=True):
        if analysis.choice.plan.has_base:
            yield GroupFitRecord(group=group, fit=fit_fields(fit.estimator, fit.solution) if fit else NO_FIT)


def reliability(analysis: Analysis) -> Iterator[ReliabilityRecord]:
    responses, followup = analysis.responses, analysis.followup
    for factor, omegas, totals in zip(responses.scale.traits, followup.reliabilities, followup.totals, strict=True):
        for group, (omega, hierarchical, share), total in zip(responses.groups, omegas, totals, strict=True):
            yield ReliabilityRecord(
                factor=factor,
                group=group,
                alpha=total.alpha,
                omega=omega,
                omega_hierarchical=hierarchical,
                ecv=share,
                total_n=total.people,
                total_mean=total.mean,
                total_sd=total.sd,
            )


def residuals(analysis: Analysis) -> Iterator[ResidualRecord]:
    groups, items = analysis.responses.groups, analysis.responses.scale.items
    for group, matrix in analysis.followup.residual_correlations.items():
        for item, other in combinations(range(len(items)), 2):
            yield ResidualRecord(
                group=groups[group], item=items[item], other=items[other], residual=matrix[item, other]
            )
