"""The tables `fits`, `tests`, `method_verdicts`, and those of the partial model."""

from collections.abc import Iterator

import numpy as np

from mireport.analysis import Analysis
from mireport.battery.methods import METHODS, SECOND_ORDER_STEPS
from mireport.battery.partial import PartialSteps
from mireport.battery.statistics import Key, OfTest
from mireport.results.records.consequences import PartialFitRecord, PartialTestRecord
from mireport.results.records.ladders import FitRecord, MethodVerdictRecord, TestRecord
from mireport.tables.fields import NO_FIT, difference_fields, fit_fields
from mireport.verdicts.partial import enough_equal
from mireport.verdicts.rule import truth
from mireport.verdicts.single_tests import flag_criteria, flag_items, flag_steps
from mireport.wording.checks import ITEM_NOTES, STEP_NOTES


def fits(analysis: Analysis) -> Iterator[FitRecord]:
    battery = analysis.battery
    for key, statistics in battery.statistics.fits.items():
        method = METHODS[key.method].on(battery.scale, key.factor)
        if (method.joint and key.factor is not None) or not method.has_own_fit(key.estimator):
            continue
        ladder, steps = battery.fits.ladder(key.method, key.factor), battery.statistics.steps[key]
        for place, model in enumerate(method.models):
            if place and steps[place - 1, OfTest.DF] == 0:
                continue
            fit = NO_FIT
            if ladder:
                fit = fit_fields(ladder.estimator(key.estimator), ladder.solutions[place], statistics[place])
            factor = _factor_name(analysis, key.factor)
            yield FitRecord(factor=factor, method=key.method, estimator=key.estimator, model=model, fit=fit)


def tests(analysis: Analysis) -> Iterator[TestRecord]:
    statistics = analysis.battery.statistics
    for key in statistics.steps:
        yield from _step_tests(analysis, key)
    for factor in range(len(analysis.responses.scale.factors)):
        for key in statistics.items:
            yield from _item_tests(analysis, key, factor)


def method_verdicts(analysis: Analysis) -> Iterator[MethodVerdictRecord]:
    for label, rejected in flag_criteria(analysis.rule, analysis.battery.statistics):
        yield MethodVerdictRecord(
            factor=_factor_name(analysis, label.factor),
            method=label.method,
            estimator=label.estimator,
            hypothesis=label.hypothesis,
            criterion=label.criterion,
            rejected=rejected,
        )


def partial_fits(analysis: Analysis) -> Iterator[PartialFitRecord]:
    plan = analysis.choice.plan
    for part, models in analysis.followup.partial_models.items():
        if (linking := analysis.fits.linking(part)) is None:
            continue
        frees_loadings = any(own.loading and own.item in linking.ladder.items for own in analysis.verdicts.releases)
        solutions = ({"partial metric": models.metric} if frees_loadings else {}) | {"partial": models.scalar}
        for model, solution in solutions.items():
            yield PartialFitRecord(
                factor=_factor_name(analysis, part),
                method=plan.linking,
                estimator=plan.fitting(plan.linking),
                model=model,
                fit=fit_fields(linking.estimator, solution),
            )


def partial_tests(analysis: Analysis) -> Iterator[PartialTestRecord]:
    plan = analysis.choice.plan
    by_estimator = {plan.fitting(plan.linking): analysis.followup.customary_partial_steps}
    by_estimator[plan.deciding(plan.linking)] = analysis.verdicts.partial_steps  # in their place, if it is the same
    for estimator, by_factor in by_estimator.items():
        for factor, steps in by_factor.items():
            yield from _partial_tests(analysis, estimator, factor, steps)


def _partial_tests(analysis: Analysis, estimator: str, factor: int, steps: PartialSteps) -> Iterator[PartialTestRecord]:
    plan, scale = analysis.choice.plan, analysis.responses.scale
    metric = "partial metric" if steps.frees_loadings else "metric"
    if factor in scale.higher:
        against, (models, hypotheses) = (metric, "partial"), zip(*SECOND_ORDER_STEPS, strict=True)
    else:
        against, models = ("configural", metric), (metric, "partial")
        hypotheses = METHODS[plan.linking].item_hypotheses[:2]
    for place in (0, 1) if steps.frees_loadings or factor in scale.higher else (1,):
        yield PartialTestRecord(
            factor=scale.traits[factor],
            method=plan.linking,
            estimator=estimator,
            model=models[place],
            against=against[place],
            hypothesis=hypotheses[place],
            test=difference_fields(steps.tests[place], _people_per_group(analysis)),
            flagged=truth(steps.rejected[place]),
            deciding=estimator == plan.deciding(plan.linking),
            equal_items=steps.equal_items[place],
            enough_equal=enough_equal(steps.equal_items[place]),
        )


def _step_tests(analysis: Analysis, key: Key) -> Iterator[TestRecord]:
    battery, against = analysis.battery, "configural"
    flags = flag_steps(analysis.rule, battery.statistics, key)
    for place, step in enumerate(METHODS[key.method].on(battery.scale, key.factor).steps):
        test = difference_fields(battery.statistics.steps[key][place], _people_per_group(analysis))
        yield TestRecord(
            factor=_factor_name(analysis, key.factor),
            method=key.method,
            estimator=key.estimator,
            hypothesis=step.hypothesis,
            model=step.model,
            against=against,
            test=test,
            p_calibrated=flags.p_calibrated[place],
            flagged=truth(flags.rejected[place]) if test.status == "ok" else None,
            deciding=flags.deciding,
            note=STEP_NOTES.get(test.status, battery.notes.get((key, None, place))),
        )
        against = against if test.status == "untestable" else step.model


def _item_tests(analysis: Analysis, key: Key, factor: int) -> Iterator[TestRecord]:
    battery, scale = analysis.battery, analysis.responses.scale
    for place, hypothesis in enumerate(METHODS[key.method].item_hypotheses):
        flags = flag_items(analysis.rule, battery.statistics, analysis.ranked, key, place, factor)
        for member, item in enumerate(scale.members(factor)):
            values = battery.statistics.items[key][item, place]
            test = difference_fields(values)
            yield TestRecord(
                factor=scale.traits[factor],
                method=key.method,
                estimator=key.estimator,
                item=scale.items[item],
                hypothesis=hypothesis,
                baseline=key.baseline,
                test=test,
                p_adjusted=flags.p_adjusted[member],
                p_calibrated=flags.p_calibrated[member],
                delta_r2=values[OfTest.DELTA_R2] if test.status == "ok" else None,
                flagged=flags.flagged[member] if test.status == "ok" else None,
                deciding=flags.deciding,
                note=ITEM_NOTES.get(test.status, battery.notes.get((key, item, place))),
            )


def _factor_name(analysis: Analysis, factor: int | None) -> str | None:
    return None if factor is None else analysis.responses.scale.traits[factor]


def _people_per_group(analysis: Analysis) -> float:
    """Waves are one sample."""
    return float(np.mean([len(answers) for answers in analysis.responses.answers]))
