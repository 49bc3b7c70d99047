"""The structural method's model in each group, or wave, on its own."""

import numpy as np

from mireport.battery.fits import Estimate, Fits
from mireport.battery.methods import METHODS
from mireport.battery.plan import Plan
from mireport.battery.runaways import runaways_in
from mireport.models.fitting import fit_models
from mireport.sample.responses import Responses


def unfit_groups(fits: Fits) -> dict[str, tuple[str, ...]]:
    """The groups that keep the configural model from a proper solution, each with the items that run away in it.

    None of them, unless most groups would remain.
    """
    responses, unfit = fits.responses, {}
    if responses.paired or len(responses.groups) < 3 or not fits.plan.has_base:
        return {}
    if fits.base and fits.base.solution.proper:
        return {}
    for group, label in enumerate(responses.groups):
        fit = _attempt(responses, fits.plan, group)
        if not (fit and fit.solution.proper):
            unfit[label] = tuple(runaway.item for runaway in runaways_in(fit.solution, (label,))) if fit else ()
    return unfit if len(unfit) < len(responses.groups) / 2 else {}


def fit_alone(responses: Responses, plan: Plan, group: int) -> Estimate | None:
    """None if the fit fails, or the plan has no base model."""
    fit = _attempt(responses, plan, group) if plan.has_base else None
    return fit if fit and fit.solution.usable else None


def _attempt(responses: Responses, plan: Plan, group: int) -> Estimate | None:
    """Every factor has mean 0 and variance 1. Categories stay merged as for all groups, so that estimates line up."""
    people, method = responses.people[group], METHODS[plan.structural]
    if method.categorical:
        people = people.with_answers(np.where(np.isnan(people.answers), np.nan, responses.categories.codes[group]))
    alone = Responses.of_people(responses.scale, (responses.groups[group],), [people.take(people.answering)], False)
    try:
        objective, start = method.problem(plan.summaries(alone), alone.scale)
        solution = fit_models(objective, [objective.layout.configural], start)[0]
    except np.linalg.LinAlgError:
        return None
    return Estimate(method.estimator(plan.deciding(plan.structural), objective), solution)
