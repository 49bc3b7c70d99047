"""What the verdicts lean on: the tables `anchors`, `modifications` and `misfit`."""

from collections.abc import Iterator

import numpy as np

from mireport.analysis import Analysis
from mireport.battery.anchors import JOINING_P
from mireport.battery.methods import METHODS
from mireport.battery.statistics import OfFit
from mireport.models.indices import chisq_p
from mireport.results import Record
from mireport.tables.ladders import record_of_test, truth
from mireport.verdicts.rule import Finding
from mireport.wording.numbers import bounded

_MODIFICATIONS_SHOWN = 10


def anchors(analysis: Analysis) -> Iterator[Record]:
    plan, scale, found = analysis.choice.plan, analysis.responses.scale, analysis.fits.anchors
    if "anchored" not in plan.baselines or not plan.item_methods or not (plan.anchors or found):
        return
    for item, name in enumerate(scale.items):
        record: Record = {"factor": scale.factors[scale.factor_of[item]], "item": name}
        if found and np.isfinite(found.distance[item]):
            distance, df = found.distance[item], found.df[item]
            record |= {"distance": distance, "df": int(df), "p": chisq_p(distance, df)}
        if plan.anchors:
            anchor = item in plan.anchors
            reason = "Declared in the spec." if anchor else "Not among the declared anchors."
        elif found:
            anchor = found.anchor[item]
            reason = "Too far from the majority that agrees best." if "p" in record else "Its factor has no solution."
            if anchor:
                near = f"Close to the majority that agrees best (p > {bounded(JOINING_P)})."
                reason = "In the majority that agrees best." if found.majority[item] else near
        disputed = analysis.decision.items[item] == Finding.DISPUTED
        source = "declared" if plan.anchors else "auto"
        yield record | {"anchor": anchor, "source": source, "disputed": disputed, "reason": reason}


def modifications(analysis: Analysis) -> Iterator[Record]:
    scores, mends, items = analysis.fits.scores, analysis.battery.mends, analysis.responses.scale.items
    if scores is None:
        return
    statistic, df = scores.tests()
    for rank, place in enumerate(np.argsort(-statistic, kind="stable")):
        first, second = scores.pairs[place].tolist()
        mended = (first, second) in mends
        if df[place] and (mended or rank < _MODIFICATIONS_SHOWN):
            test = {"statistic": statistic[place], "df": df[place], "p": chisq_p(statistic[place], df[place])}
            yield {"item": items[first], "other": items[second], "mended": mended} | test


def misfit(analysis: Analysis) -> Iterator[Record]:
    statistics, scale, rule = analysis.battery.statistics.mended, analysis.responses.scale, analysis.rule.for_mended()
    if statistics is None:
        return
    fit, decision = statistics.base_fit, rule.decide(statistics)
    test = record_of_test(np.append(fit[: OfFit.RMSEA], [np.nan] * 3))
    yield test | {"hypothesis": "configural", "rmsea": fit[OfFit.RMSEA], "cfi": fit[OfFit.CFI]}
    for factor in sorted({scale.factor_of[item] for pair in analysis.battery.mends for item in pair}):
        name = scale.factors[factor]
        key = rule.step_key(factor)
        for place, step in enumerate(rule.method.steps[: rule.method.models.index("scalar")]):
            if (test := record_of_test(statistics.steps[key][place]))["status"] != "untestable":
                flagged = truth(decision.step_rejected[factor, place])
                yield test | {"factor": name, "hypothesis": step.hypothesis, "flagged": flagged}
        for item in scale.members(factor):
            for key, place in rule.deciding_family(factor):
                if (test := record_of_test(statistics.items[key][item, place]))["status"] != "untestable":
                    flagged = decision.item_p[item, place] < rule.criteria.alpha if test["status"] == "ok" else None
                    hypothesis = METHODS[key.method].item_hypotheses[place]
                    yield test | {
                        "factor": name,
                        "item": scale.items[item],
                        "hypothesis": hypothesis,
                        "flagged": flagged,
                    }
