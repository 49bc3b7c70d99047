"""The tables `calibration` and `recommendations`."""

from collections.abc import Iterator

from mireport.analysis import Analysis
from mireport.results.records.calibration import CalibrationRecord, RecommendationRecord
from mireport.wording.recommendations import advice


def calibration(analysis: Analysis) -> Iterator[CalibrationRecord]:
    for rates in analysis.error_rates:
        label, false_positives = rates.label, rates.false_positives
        yield CalibrationRecord(
            factor=None if label.factor is None else analysis.responses.scale.traits[label.factor],
            method=label.method,
            estimator=label.estimator,
            level=label.level,
            hypothesis=label.hypothesis,
            baseline=label.baseline,
            criterion=label.criterion,
            fpr=false_positives.rate,
            fpr_low=false_positives.low,
            fpr_high=false_positives.high,
            cutoff=rates.cutoff,
            power_small=rates.power_small,
            power_large=rates.power_large,
            replications=false_positives.usable,
            failed=false_positives.failed,
            reliable=rates.reliable,
            reading=rates.reading,
        )


def recommendations(analysis: Analysis) -> Iterator[RecommendationRecord]:
    for factor, topic, text in advice(analysis):
        yield RecommendationRecord(factor=factor, topic=topic, text=text)
