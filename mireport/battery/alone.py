"""The structural method's model in each group, or wave, on its own."""

from typing import NamedTuple

import numpy as np

from mireport.battery.methods import METHODS
from mireport.battery.plan import Plan
from mireport.battery.sample import Sample
from mireport.models.estimators import ESTIMATORS, Estimator
from mireport.models.fitting import Solution, fit_models
from mireport.sample.responses import Responses


class OwnFit(NamedTuple):
    """With a single group, every factor has mean 0 and variance 1."""

    estimator: Estimator
    solution: Solution


def unfit_groups(responses: Responses, plan: Plan) -> list[str]:
    """The groups that keep the configural model from a usable solution, where most groups would remain without them."""
    if responses.paired or len(responses.groups) < 3 or fit_configural(responses, plan):
        return []
    unfit = [label for group, label in enumerate(responses.groups) if not fit_alone(responses, plan, group)]
    return unfit if len(unfit) < len(responses.groups) / 2 else []


def fit_alone(responses: Responses, plan: Plan, group: int) -> OwnFit | None:
    """None if the fit fails. Categories stay merged as they are for all groups, so that the estimates line up."""
    method, answers = METHODS[plan.structural], responses.answers[group]
    if method.categorical:
        answers = np.where(np.isnan(answers), np.nan, responses.categories.codes[group])
    own = Responses(responses.scale, (responses.groups[group],), (answers[~np.isnan(answers).all(axis=1)],))
    return fit_configural(own, plan)


def fit_configural(responses: Responses, plan: Plan) -> OwnFit | None:
    try:
        objective, start = Sample(responses, plan).objective(plan.structural, responses.scale)
        solution = fit_models(objective, [objective.layout.configural], start)[0]
    except np.linalg.LinAlgError:
        return None
    return OwnFit(ESTIMATORS[METHODS[plan.structural].deciding](objective), solution) if solution.usable else None
