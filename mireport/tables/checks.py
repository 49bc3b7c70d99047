"""What the verdicts lean on: the tables `anchors`, `modifications` and `misfit`."""

from collections.abc import Iterator

import numpy as np

from mireport.analysis import Analysis
from mireport.battery.methods import METHODS
from mireport.battery.run import traits_with
from mireport.battery.statistics import OfFit, is_improper
from mireport.models.indices import chisq_p
from mireport.results.records.base_model import MisfitRecord, ModificationRecord
from mireport.results.records.consequences import AnchorRecord
from mireport.tables.fields import chisq_fields, difference_fields
from mireport.verdicts.rule import Finding, truth
from mireport.wording.checks import anchor_reason

_MODIFICATIONS_SHOWN = 10


def anchors(analysis: Analysis) -> Iterator[AnchorRecord]:
    plan, scale, chosen = analysis.choice.plan, analysis.responses.scale, analysis.fits.anchors
    if "anchored" not in plan.baselines or not plan.item_methods or not (plan.anchors or chosen):
        return
    for item, name in enumerate(scale.items):
        distance, df, p = None, None, None
        if chosen and np.isfinite(chosen.distance[item]):
            distance, df = chosen.distance[item], int(chosen.df[item])
            p = float(chisq_p(distance, df))
        yield AnchorRecord(
            factor=scale.traits[scale.factor_of[item]],
            item=name,
            anchor=item in (analysis.fits.anchor_items or ()),
            source="declared" if plan.anchors else "auto",
            distance=distance,
            df=df,
            p=p,
            disputed=analysis.verdicts.items[item].finding == Finding.DISPUTED,
            reason=anchor_reason(item, plan.anchors, chosen),
        )


def modifications(analysis: Analysis) -> Iterator[ModificationRecord]:
    scores, items = analysis.fits.score_tests, analysis.responses.scale.items
    if scores is None:
        return
    statistic, df = scores.tests()  # (pairs of items,)
    for rank, pair in enumerate(np.argsort(-statistic, kind="stable")):
        first, second = scores.pairs[pair].tolist()
        freed = (first, second) in analysis.battery.added_covariances
        if df[pair] and (freed or rank < _MODIFICATIONS_SHOWN):
            yield ModificationRecord(
                item=items[first],
                other=items[second],
                statistic=statistic[pair],
                df=int(df[pair]),
                p=float(chisq_p(statistic[pair], df[pair])),
                mended=freed,
            )


def misfit(analysis: Analysis) -> Iterator[MisfitRecord]:
    statistics, decision = analysis.battery.statistics.mended, analysis.verdicts.decision.mended
    if statistics is None or decision is None:
        return
    scale, rule, fit = analysis.responses.scale, analysis.rule.for_mended(), statistics.base_fit
    test = chisq_fields(fit[OfFit.CHISQ], fit[OfFit.DF])
    yield MisfitRecord(
        hypothesis="configural",
        statistic=test.statistic,
        df=test.df,
        p=test.p,
        rmsea=fit[OfFit.RMSEA],
        cfi=fit[OfFit.CFI],
    )
    for factor in traits_with(scale, analysis.battery.added_covariances):
        name, steps = scale.traits[factor], statistics.steps[rule.step_key(factor)]
        method = rule.method_of(factor)
        for place, step in enumerate(method.steps[: method.models.index(method.means_model)]):
            yield from _repeated(
                name, None, step.hypothesis, steps[place], truth(decision.step_rejected[factor, place])
            )
        for item in scale.members(factor):
            for key, place in rule.deciding_family(factor):
                hypothesis, values = METHODS[key.method].item_hypotheses[place], statistics.items[key][item, place]
                yield from _repeated(
                    name, scale.items[item], hypothesis, values, decision.item_significant[item, place]
                )


def _repeated(
    factor: str, item: str | None, hypothesis: str, values: np.ndarray, flagged: bool | None
) -> Iterator[MisfitRecord]:
    """Nothing where there is nothing to test."""
    test = difference_fields(values)
    if test.status != "untestable":
        yield MisfitRecord(
            factor=factor,
            item=item,
            hypothesis=hypothesis,
            statistic=test.statistic,
            df=test.df,
            p=test.p,
            flagged=flagged if test.status == "ok" and not is_improper(values) else None,
        )
