"""Each method's objective on one data set, with a start that satisfies every model of its ladder."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mireport.battery.summaries import Summaries
from mireport.models.dwls import Dwls
from mireport.models.fitting import Objective
from mireport.models.item_curves import Censored, Graded
from mireport.models.linear import Linear
from mireport.models.marginal import Marginal
from mireport.models.parameters import GRADED_KINDS, Layout, shared_layout
from mireport.sample.responses import Responses, Scale

_LOGIT = 1.75  # logistic over normal-ogive parameters


class Problem(NamedTuple):
    objective: Objective
    start: np.ndarray  # (blocks, slots)


class Part(NamedTuple):
    """What is to be modelled."""

    scale: Scale  # may have more residual covariances than the data's
    kinds: tuple[str, ...]  # of item parameters
    factor: int = 0  # for a method that takes one at a time


def polychoric(summaries: Summaries, part: Part) -> Problem:
    layout = Layout.of(summaries.responses, part.kinds, part.scale)
    return Problem(Dwls(layout, summaries.polychorics, summaries.precision), summaries.ordinal_start.vector(layout))


def normal(summaries: Summaries, part: Part) -> Problem:
    layout = Layout.of(summaries.responses, part.kinds, part.scale)
    return Problem(Linear(layout, summaries.moments, summaries.precision), summaries.linear_start.vector(layout))


def graded(summaries: Summaries, part: Part, *, logistic: bool) -> Problem:
    responses, members = summaries.responses, part.scale.members(part.factor)
    start = summaries.ordinal_start.of_factor(part.factor, members)
    layout = _factor_layout(responses, part, len(responses.groups))
    theta = start.stretched(_LOGIT if logistic else 1).vector(layout)
    codes = [group[:, members] for group in responses.categories.codes]
    answered = [group[(group >= 0).any(axis=1)] for group in codes]
    return Problem(Marginal(Graded(layout, logistic), answered, theta[None], summaries.precision), theta)


def censored(summaries: Summaries, part: Part) -> Problem:
    responses = summaries.responses
    start = summaries.linear_start.of_factor(part.factor, part.scale.members(part.factor))
    layout, answers = _factor_layout(responses, part, len(responses.groups)), responses.of_factor(part.factor).answers
    everyone = np.concatenate(answers)
    curves = Censored(layout, everyone, floor=summaries.censoring != "ceiling", ceiling=summaries.censoring != "floor")
    theta = curves.uncensor(everyone, start.vector(layout))
    return Problem(Marginal(curves, answers, theta[None], summaries.precision), theta)


def pooled_graded(summaries: Summaries, factor: int) -> Problem:
    """One logistic graded model of everyone, in the order of the groups."""
    responses, members = summaries.responses, summaries.responses.scale.members(factor)
    start = summaries.ordinal_start.of_factor(factor, members).pooled(responses.sizes)
    layout = _factor_layout(responses, Part(responses.scale, GRADED_KINDS, factor), groups=1)
    theta, codes = start.stretched(_LOGIT).vector(layout), np.concatenate(responses.categories.codes)[:, members]
    return Problem(Marginal(Graded(layout, logistic=True), [codes], theta[None], summaries.precision), theta)


def _factor_layout(responses: Responses, part: Part, groups: int) -> Layout:
    scale, members = replace(part.scale.of_factor(part.factor), covariances=()), part.scale.members(part.factor)
    cuts = tuple(int(responses.categories.counts[item]) - 1 for item in members) if "threshold" in part.kinds else ()
    return shared_layout(scale, groups, False, part.kinds, cuts)
