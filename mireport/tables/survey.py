"""The table `survey`."""

from collections.abc import Iterator

from mireport.analysis import Analysis
from mireport.followup.survey import design_effects
from mireport.results.records.sample import SurveyRecord


def survey(analysis: Analysis) -> Iterator[SurveyRecord]:
    responses = analysis.responses
    for effect in design_effects(responses):
        yield SurveyRecord(
            factor=responses.scale.factors[effect.factor],
            group=None if effect.group is None else responses.groups[effect.group],
            n=effect.people,
            clusters=effect.clusters if analysis.spec.data.cluster else None,
            strata=effect.strata,
            df=round(effect.df),
            largest_weight=effect.largest_weight,
            weighting_effect=effect.of_weights,
            design_effect=effect.whole,
            effective_n=effect.people / effect.whole,
        )
