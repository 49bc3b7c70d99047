"""The tables `effects`, `curves` and `contrasts`."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import combinations

import numpy as np

from mireport.analysis import Analysis
from mireport.battery.corrections import adjust
from mireport.battery.effects import FactorEffects
from mireport.battery.methods import hold
from mireport.battery.scores import total_of
from mireport.models.fitting import Solution
from mireport.models.indices import chisq_p
from mireport.results import Record
from mireport.tables.once import once_per_analysis
from mireport.verdicts.rule import Finding
from mireport.verdicts.sizes import size_of_effect

_CURVE_POINTS = 25
_CURVE_REACH = 3  # reference-group SDs beyond the lowest and the highest latent mean


def effects(analysis: Analysis) -> Iterator[Record]:
    reference, *focal = analysis.responses.groups
    for model, linked in linked_factors(analysis):
        for item in (*linked.free, None):
            indices = linked.total() if item is None else linked.item(item)
            for place, group in enumerate(focal):
                record: Record = {name: float(values[place]) for name, values in indices.items()}
                record["size"] = size_of_effect(record.get("dmacs", np.nan))
                record["favours"] = group if record["bias"] > 0 else reference if record["bias"] < 0 else None
                yield _identity(linked, item) | {"group": group, "model": model} | record


def curves(analysis: Analysis) -> Iterator[Record]:
    for model, linked in linked_factors(analysis):
        means = [own.mean for own in linked.curves]
        traits = np.linspace(min(means) - _CURVE_REACH, max(means) + _CURVE_REACH, _CURVE_POINTS)
        expected = np.array([own.at(traits) for own in linked.curves])
        drawn = linked.free if model == "partial" else _flagged(analysis, linked)
        for item in (*drawn, None):
            scores = total_of(analysis.responses, linked.factor, expected.mT) if item is None else expected[:, item]
            identity = _identity(linked, item)
            for group, line in zip(analysis.responses.groups, scores.tolist(), strict=True):
                for trait, score in zip(traits.tolist(), line, strict=True):
                    yield identity | {"group": group, "trait": trait, "expected": score}


def contrasts(analysis: Analysis) -> Iterator[Record]:
    """The family for the correction is one item's pairs."""
    groups, criteria = analysis.responses.groups, analysis.spec.criteria
    for _, linked in linked_factors(analysis) if len(groups) > 2 else ():
        for item in _flagged(analysis, linked):
            with suppress(np.linalg.LinAlgError):
                statistics, df = linked.contrasts(item)
                p = chisq_p(statistics, df)
                tests = np.column_stack([statistics, p, np.minimum(adjust(p, criteria.correction), 1)]).tolist()
                identity = _identity(linked, item) | {"df": df}
                for (group, other), (statistic, raw, adjusted) in zip(combinations(groups, 2), tests, strict=True):
                    differ = None if np.isnan(adjusted) else adjusted < criteria.alpha
                    test = {"statistic": statistic, "p": raw, "p_adjusted": adjusted, "differ": differ}
                    yield identity | {"group": group, "other": other} | test


@once_per_analysis
def linked_factors(analysis: Analysis) -> list[tuple[str, FactorEffects]]:
    """Each factor that has free items, in the partial model if that frees any of them, else in the anchored one."""
    found = []
    for factor in range(len(analysis.responses.scale.factors)):
        partial = analysis.partial if factor in analysis.partial_steps else None
        if analysis.estimator and (solution := partial or _anchored(analysis)):
            linked = FactorEffects(analysis.responses, analysis.estimator, solution, factor)
            anchored = len(linked.free) < len(linked.members)
            if linked.free and (partial or anchored) and all(own.variance > 0 for own in linked.curves):
                found.append(("partial" if partial else "anchored", linked))
    return found


@once_per_analysis
def _anchored(analysis: Analysis) -> Solution | None:
    solution, ladder = analysis.battery.anchored, analysis.fits.ladder(analysis.choice.plan.structural)
    if solution is None and ladder and (anchors := analysis.fits.anchor_items):
        with suppress(np.linalg.LinAlgError):
            solution = ladder.fit([hold(ladder.objective.layout.configural, anchors, anchors)])[0]
    return solution if solution and solution.converged else None


def _flagged(analysis: Analysis, linked: FactorEffects) -> list[int]:
    return [item for item in linked.free if analysis.decision.items[linked.members[item]] == Finding.VIOLATED]


def _identity(linked: FactorEffects, item: int | None) -> Record:
    scale = linked.responses.scale
    return {"factor": scale.factors[linked.factor], "item": None if item is None else scale.items[linked.members[item]]}
