"""The table `comparable`: whose aligned means can be compared, and on which items."""

from collections.abc import Iterator

from mireport.analysis import Analysis
from mireport.battery.ladder import fit_statistics
from mireport.results import Record
from mireport.spec.phrases import listing
from mireport.tables.alignment import MOST_NON_INVARIANT, AlignedFactor, aligned_factors
from mireport.tables.base import own_fits


def comparable(analysis: Analysis) -> Iterator[Record]:
    factors = aligned_factors(analysis)
    misfitting = _misfitting(analysis) if factors else set()
    for factor in factors:
        for group in analysis.responses.groups:
            record: Record = {"comparable": False, "reason": "The model has no proper solution in this group alone."}
            if group in factor.groups:
                record = _judge(factor, factor.groups.index(group), group in misfitting)
            yield {"factor": factor.name, "group": group} | record


def _judge(factor: AlignedFactor, place: int, misfits: bool) -> Record:
    departs, share = factor.non_invariant[:, place].max(axis=0), factor.non_invariant.mean()
    equal = [item for item, off in zip(factor.items, departs, strict=True) if not off]
    others = [item for item in factor.items if item not in equal]
    agreement = "No item departs from the other groups."
    if others:
        agreement = (
            f"{len(equal)} of {len(factor.items)} items agree{'s' * (len(equal) == 1)} with the other groups; "
            f"{listing(others)} {'does' if len(others) == 1 else 'do'} not."
        )
    verdict: bool | None = None
    if len(equal) <= len(others):
        verdict, doubt = False, " Alignment needs most of them to."
    elif factor.solution.ambiguous[place]:
        doubt = " But another alignment, nearly as good, gives this group quite another mean."
    elif share > MOST_NON_INVARIANT:
        doubt = f" But over all groups {share:.1%} of the parameters differ, above the {MOST_NON_INVARIANT:.0%} guide."
    elif misfits:
        doubt = " But the model misses both the RMSEA and the CFI criterion in this group."
    else:
        verdict, doubt = True, ""
    return {"comparable": verdict, "equal_items": ", ".join(equal) or None, "reason": agreement + doubt}


def _misfitting(analysis: Analysis) -> set[str]:
    """As for the scale's verdict, a misfit that a few residual covariances mend in all groups does not count."""
    if analysis.rule.misses(analysis.battery.statistics.base_fit) == 2 and not analysis.decision.poor_base:
        return set()
    return {
        group
        for group, fit in zip(analysis.responses.groups, own_fits(analysis), strict=True)
        if fit and analysis.rule.misses(fit_statistics(fit.estimator, [fit.solution])[0]) == 2
    }
