"""All follow-up analyses of one grouping, in the order in which they need each other."""

from dataclasses import dataclass, replace

import numpy as np

from mireport.battery.alone import fit_alone
from mireport.battery.change import is_trial
from mireport.battery.faults import mean_inflation
from mireport.battery.fits import Estimate, Fits
from mireport.battery.majorities import Interval
from mireport.battery.methods import METHODS
from mireport.battery.partial import PartialModels, PartialSteps, fit_partial
from mireport.battery.run import Battery
from mireport.followup.alignment import AlignedFactor, align_factors
from mireport.followup.base_model import reliabilities, residual_correlations
from mireport.followup.bias import Bias, measure_bias
from mireport.followup.bias_sources import BiasSource, bias_sources
from mireport.followup.change import Change, changes, own_changes
from mireport.followup.conclusions import FactorConclusions, conclude
from mireport.followup.differences import GroupDifference, full_information_change, group_differences
from mireport.followup.dropout import Dropout, dropout_tests
from mireport.followup.everyone import everyones_totals, selectively_deleted
from mireport.followup.totals import Total, observed_totals
from mireport.followup.wording_factor import WordingFactor, better_with_wording_factor
from mireport.spec.schema import Spec
from mireport.verdicts.codes import NoConclusion
from mireport.verdicts.partial import customary_steps
from mireport.verdicts.records import Verdicts
from mireport.verdicts.rule import Rule


@dataclass(frozen=True)
class FollowUp:
    partial_models: dict[int | None, PartialModels]  # by part of the linking method, where anything was freed
    customary_partial_steps: dict[int, PartialSteps]  # by the estimator that other programs have, if another decides
    group_fits: list[Estimate | None]  # each group alone
    reliabilities: np.ndarray  # (traits, groups, ω / ω hierarchical / explained common variance)
    totals: list[list[Total]]  # per trait and group
    estimated_totals: list[int]  # the traits whose totals are estimated for everyone, as complete rows are not typical
    undeleted: bool  # the conclusions and totals are with the people whom listwise deletion left out
    residual_correlations: dict[int, np.ndarray]  # by group, (items, items)
    bias: Bias
    conclusions: list[FactorConclusions]  # per trait
    differences: list[GroupDifference]
    dropout: list[Dropout]
    full_information: list[GroupDifference]  # the change under selective dropout
    changes: list[list[Change | NoConclusion]]  # in a trial, per trait and focal arm
    arm_changes: list[dict[int, Interval]]  # in a trial, per trait and by arm
    bias_sources: list[BiasSource]
    aligned: dict[int, AlignedFactor | None]  # by factor, if alignment was asked for; None where it failed
    mean_inflation: list[float]  # per trait, in the scalar model: how far side factors inflate its mean's variance
    wording_factor: WordingFactor | None  # if one would mend much of the base model's misfit

    @property
    def selective_waves(self) -> list[int]:
        """Those at which being absent is related to earlier scores."""
        return list(dict.fromkeys(test.wave for test in self.dropout if test.related))


def follow_up(
    spec: Spec, battery: Battery, rule: Rule, verdicts: Verdicts, align: bool, everyone: Fits | None
) -> FollowUp:
    """`everyone` is of the sample before listwise deletion, if that left anybody out."""
    fits, responses = battery.fits, battery.fits.responses
    partial_models = {
        part: fit_partial(linking.ladder, linking.ladder.items, verdicts.releases)
        for part in dict.fromkeys(map(fits.linking_part, verdicts.partial_steps))
        if (linking := fits.linking(part))
    }
    partial = {part: scalar for part, models in partial_models.items() if (scalar := models.usable_scalar)}
    group_fits = [fit_alone(responses, rule.plan, group) for group in range(len(responses.groups))]
    dropout = dropout_tests((everyone or fits).responses, rule.criteria.alpha)
    selective = any(test.related for test in dropout)
    bias = measure_bias(battery, rule, verdicts, partial)
    concluding = everyone if everyone and (selective or selectively_deleted(everyone.responses)) else fits
    totals = [
        everyones_totals(concluding.responses, trait, spec.scale.cutoff.get(name))
        for trait, name in enumerate(responses.scale.traits)
    ]
    conclusions = [conclude(spec, concluding, verdicts, bias, trait, totals[trait], selective) for trait in rule.traits]
    if concluding is not fits:  # the rivals would not be those of the anchors that the items were tested against
        conclusions = [replace(own, rival_anchors=[]) for own in conclusions]
    of_trial, declared = rule.traits if is_trial(responses) else (), spec.analysis.primary is not None
    return FollowUp(
        partial_models=partial_models,
        customary_partial_steps=customary_steps(battery, rule, verdicts.partial_steps),
        group_fits=group_fits,
        reliabilities=reliabilities(fits, group_fits),
        totals=[observed_totals(concluding.responses, trait, totals[trait]) for trait in rule.traits],
        estimated_totals=[trait for trait in rule.traits if totals[trait]],
        undeleted=concluding is not fits,
        residual_correlations=residual_correlations(fits, group_fits),
        bias=bias,
        conclusions=conclusions,
        differences=group_differences(fits, verdicts, partial, totals),
        dropout=dropout,
        full_information=full_information_change(concluding, verdicts.releases) if selective else [],
        changes=[changes(concluding, trait, spec.criteria.margin, declared) for trait in of_trial],
        arm_changes=[own_changes(concluding, trait, declared) for trait in of_trial],
        bias_sources=list(bias_sources(fits, verdicts, rule.criteria.alpha)),
        aligned=align_factors(battery, rule, verdicts, group_fits) if align else {},
        mean_inflation=[_mean_inflation(fits, trait) for trait in rule.traits],
        wording_factor=better_with_wording_factor(battery, spec.scale.reverse, rule.criteria.alpha),
    )


def _mean_inflation(fits: Fits, trait: int) -> float:
    if not fits.scale.side_factors or fits.unsound(trait).any() or not (ladder := fits.ladder(fits.plan.primary)):
        return 1.0
    scalar = ladder.solution(METHODS[fits.plan.primary].on(fits.scale, trait).means_model)
    estimator = ladder.estimator(fits.plan.deciding(fits.plan.primary))
    return float(mean_inflation(estimator, scalar, trait).max()) if scalar.usable else 1.0
