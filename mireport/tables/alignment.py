"""The tables `alignment` and `alignment_cells`, and the aligned rows of `latent`."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass

import numpy as np

from mireport.analysis import Analysis
from mireport.battery.aligned import align_fits
from mireport.errors import Notice
from mireport.models.alignment.cells import Cells
from mireport.models.alignment.solution import Alignment
from mireport.results import Record
from mireport.spec.phrases import listing
from mireport.tables.base import improper, own_fits
from mireport.tables.once import once_per_analysis

MOST_NON_INVARIANT = 0.25  # the usual guide to the share of parameters at which aligned means can still be trusted


@dataclass(frozen=True)
class AlignedFactor:
    name: str
    items: list[str]
    groups: list[str]  # those with a proper solution of their own
    solution: Alignment

    @property
    def cells(self) -> dict[str, Cells]:
        return {"loading": self.solution.loadings, "intercept": self.solution.intercepts}

    @property
    def non_invariant(self) -> np.ndarray:
        """(loading / intercept, groups, items)."""
        return np.array([cells.non_invariant for cells in self.cells.values()])


@once_per_analysis
def aligned_factors(analysis: Analysis) -> list[AlignedFactor]:
    responses, found = analysis.responses, []
    for factor, name in enumerate(responses.scale.factors if analysis.choice.alignment else ()):
        fits = {group: fit for group, fit in enumerate(own_fits(analysis)) if fit and not improper(fit, factor)}
        if len(fits) > 1:
            with suppress(ValueError):  # which a LinAlgError is too; `notices` says that the factor is lacking
                base = analysis.fits.base if len(fits) == len(responses.groups) else None
                configural = [base] if base else list(fits.values())
                solution = align_fits(configural, responses.sizes[list(fits)], factor)
                items = [responses.scale.items[item] for item in responses.scale.members(factor)]
                found.append(AlignedFactor(name, items, [responses.groups[group] for group in fits], solution))
    return found


def latent(analysis: Analysis) -> Iterator[Record]:
    estimator = next((fit.estimator.name for fit in own_fits(analysis) if fit), None)
    for factor in aligned_factors(analysis):
        identity = {"factor": factor.name, "method": "alignment", "estimator": estimator, "model": "aligned"}
        solution = factor.solution
        for place, group in enumerate(factor.groups):
            errors = {"mean_se": solution.mean_se[place], "variance_se": solution.variance_se[place]} if place else {}
            values = {"mean": solution.means[place], "variance": solution.variances[place]}
            yield identity | {"group": group} | values | errors


def alignment(analysis: Analysis) -> Iterator[Record]:
    for factor in aligned_factors(analysis):
        for parameter, cells in factor.cells.items():
            identity, shares = {"factor": factor.name, "parameter": parameter}, cells.non_invariant.mean(axis=0)
            for item, r2, share in zip(factor.items, cells.r2, shares, strict=True):
                yield identity | {"item": item, "r2": r2, "non_invariant_share": share}
            yield identity | {"r2": cells.r2.mean(), "non_invariant_share": shares.mean()}
        r2 = np.mean([cells.r2 for cells in factor.cells.values()])
        yield {"factor": factor.name, "r2": r2, "non_invariant_share": factor.non_invariant.mean()}


def alignment_cells(analysis: Analysis) -> Iterator[Record]:
    for factor in aligned_factors(analysis):
        for parameter, cells in factor.cells.items():
            for place, item in enumerate(factor.items):
                for own, group in enumerate(factor.groups):
                    yield {"factor": factor.name, "item": item, "parameter": parameter, "group": group} | {
                        field: getattr(cells, field)[own, place]
                        for field in ("estimate", "deviation", "p", "non_invariant")
                    }


def notices(analysis: Analysis) -> Iterator[Record]:
    aligned = {factor.name: factor for factor in aligned_factors(analysis)}
    for name in analysis.responses.scale.factors if analysis.choice.alignment else ():
        failure = Notice("alignment-failed", f"{name} could not be aligned from the groups' own fits.", prominent=True)
        for notice in _doubts(aligned[name], analysis.responses.groups) if name in aligned else [failure]:
            yield asdict(notice) | {"stage": "analysis"}


def _doubts(factor: AlignedFactor, groups: tuple[str, ...]) -> Iterator[Notice]:
    if lacking := [group for group in groups if group not in factor.groups]:
        message = f"{factor.name} was aligned without {listing(lacking)}, where the model has no proper solution."
        if groups[0] in lacking:
            message += f" {factor.groups[0]} takes the reference group's place, at mean 0 and variance 1."
        yield Notice("alignment-left-out", message, group=lacking[0] if len(lacking) == 1 else None, prominent=True)
