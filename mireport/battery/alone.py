"""The structural method's model in each group, or wave, on its own."""

import numpy as np

from mireport.battery.fits import Estimate
from mireport.battery.methods import METHODS
from mireport.battery.plan import Plan
from mireport.models.fitting import fit_models
from mireport.sample.responses import Responses


def unfit_groups(responses: Responses, plan: Plan) -> list[str]:
    """The groups that keep the configural model from a usable solution, where most groups would remain without them."""
    if responses.paired or len(responses.groups) < 3 or fit_configural(responses, plan):
        return []
    unfit = [label for group, label in enumerate(responses.groups) if not fit_alone(responses, plan, group)]
    return unfit if len(unfit) < len(responses.groups) / 2 else []


def fit_alone(responses: Responses, plan: Plan, group: int) -> Estimate | None:
    """Every factor has mean 0 and variance 1. Categories stay merged as for all groups, so that estimates line up."""
    people = responses.people[group]
    if METHODS[plan.structural].categorical:
        people = people.with_answers(np.where(np.isnan(people.answers), np.nan, responses.categories.codes[group]))
    alone = Responses.of_people(responses.scale, (responses.groups[group],), [people.take(people.answering)], False)
    return fit_configural(alone, plan)


def fit_configural(responses: Responses, plan: Plan) -> Estimate | None:
    """None if the fit fails."""
    method = METHODS[plan.structural]
    try:
        objective, start = method.problem(plan.summaries(responses), responses.scale)
        solution = fit_models(objective, [objective.layout.configural], start)[0]
    except np.linalg.LinAlgError:
        return None
    return Estimate(method.estimator(plan.deciding(plan.structural), objective), solution) if solution.usable else None
