"""The tables `alignment`, `alignment_cells` and `comparable`, and the aligned rows of `latent`."""

from collections.abc import Iterator

import numpy as np

from mireport.analysis import Analysis
from mireport.followup.alignment import AlignedFactor
from mireport.results.records.designs import AlignmentCellRecord, AlignmentRecord, ComparableRecord
from mireport.results.records.ladders import LatentRecord
from mireport.wording.verdicts import comparability_reason


def latent(analysis: Analysis) -> Iterator[LatentRecord]:
    plan = analysis.choice.plan
    for factor, _, aligned in _factors(analysis):
        solution = aligned.solution
        for place, group in enumerate(aligned.groups):
            yield LatentRecord(
                factor=factor,
                method="alignment",
                estimator=plan.deciding(plan.linking),
                model="aligned",
                group=analysis.responses.groups[group],
                mean=solution.means[place],
                mean_se=solution.mean_se[place] if place else None,
                variance=solution.variances[place],
                variance_se=solution.variance_se[place] if place else None,
            )


def alignment(analysis: Analysis) -> Iterator[AlignmentRecord]:
    for factor, items, aligned in _factors(analysis):
        for parameter, cells in aligned.cells.items():
            shares = cells.non_invariant.mean(axis=0)
            for item, r2, share in zip(items, cells.r2, shares, strict=True):
                yield AlignmentRecord(factor=factor, item=item, parameter=parameter, r2=r2, non_invariant_share=share)
            yield AlignmentRecord(
                factor=factor, parameter=parameter, r2=cells.r2.mean(), non_invariant_share=shares.mean()
            )
        yield AlignmentRecord(
            factor=factor,
            r2=float(np.mean([cells.r2 for cells in aligned.cells.values()])),
            non_invariant_share=aligned.non_invariant_share,
            within_guide=aligned.within_guide,
        )


def alignment_cells(analysis: Analysis) -> Iterator[AlignmentCellRecord]:
    for factor, items, aligned in _factors(analysis):
        for parameter, cells in aligned.cells.items():
            for column, item in enumerate(items):
                for row, group in enumerate(aligned.groups):
                    yield AlignmentCellRecord(
                        factor=factor,
                        item=item,
                        parameter=parameter,
                        group=analysis.responses.groups[group],
                        estimate=cells.estimate[row, column],
                        deviation=cells.deviation[row, column],
                        p=cells.p[row, column],
                        non_invariant=cells.non_invariant[row, column],
                    )


def comparable(analysis: Analysis) -> Iterator[ComparableRecord]:
    for factor, items, aligned in _factors(analysis):
        for group, verdict in zip(analysis.responses.groups, aligned.comparability, strict=True):
            yield ComparableRecord(
                factor=factor,
                group=group,
                comparable=verdict.comparable,
                cause=verdict.cause,
                equal_items=", ".join(items[item] for item in verdict.equal_items) or None,
                reason=comparability_reason(verdict, items, aligned.non_invariant_share),
            )


def _factors(analysis: Analysis) -> Iterator[tuple[str, list[str], AlignedFactor]]:
    """Those that could be aligned, each after its name and its items' names."""
    scale = analysis.responses.scale
    for factor, aligned in analysis.followup.aligned.items():
        if aligned:
            yield scale.factors[factor], [scale.items[item] for item in scale.members(factor)], aligned
