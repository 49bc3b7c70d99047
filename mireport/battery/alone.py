"""The structural method's model in each group, or wave, on its own."""

from typing import NamedTuple

import numpy as np

from mireport.battery.methods import METHODS
from mireport.battery.plan import Plan
from mireport.battery.sample import Sample
from mireport.models.estimators import ESTIMATORS, Estimator
from mireport.models.fitting import Solution, fit_models
from mireport.responses import Responses


class OwnFit(NamedTuple):
    """Every factor has mean 0 and variance 1."""

    estimator: Estimator
    solution: Solution


def fit_alone(responses: Responses, plan: Plan, group: int) -> OwnFit | None:
    """None if the fit fails. Categories stay merged as they are for all groups, so that the estimates line up."""
    method, answers = METHODS[plan.structural], responses.answers[group]
    if method.categorical:
        answers = np.where(np.isnan(answers), np.nan, responses.categories.codes[group])
    own = Responses(responses.scale, (responses.groups[group],), (answers[~np.isnan(answers).all(axis=1)],))
    try:
        objective, start = Sample(own, plan).objective(plan.structural, responses.scale)
        solution = fit_models(objective, [objective.layout.configural], start)[0]
    except np.linalg.LinAlgError:
        return None
    return OwnFit(ESTIMATORS[method.deciding](objective), solution) if solution.converged else None
