"""Each method's objective on one data set, with a start that satisfies every model of its ladder."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mireport.battery.pilots import Pilot
from mireport.battery.summaries import Summaries
from mireport.models.dwls import Dwls
from mireport.models.fitting import Objective
from mireport.models.item_curves import Censored, Graded
from mireport.models.linear import Linear
from mireport.models.marginal import Marginal
from mireport.models.parameters import GRADED_KINDS, Layout, shared_layout
from mireport.sample.people import People
from mireport.sample.responses import Responses, Scale

_LOGIT = 1.75  # logistic over normal-ogive parameters


class Problem(NamedTuple):
    objective: Objective
    start: np.ndarray  # (blocks, slots)

    def begun(self, pilot: Pilot | None) -> tuple[Objective, np.ndarray, np.ndarray]:
        """With a start and a curvature to go from it."""
        if pilot and pilot.suits(self.objective.layout):
            return self.objective, pilot.theta, pilot.curvature
        return self.objective, self.start, self.objective.curvature(self.start)


class Part(NamedTuple):
    """What is to be modelled."""

    scale: Scale  # may have more residual covariances than the data's
    kinds: tuple[str, ...]  # of item parameters
    factor: int = 0  # for a method that takes one at a time


def polychoric(summaries: Summaries, part: Part) -> Problem:
    layout = Layout.of(summaries.responses, part.kinds, part.scale)
    objective = Dwls(layout, summaries.responses.block_people, summaries.polychorics, summaries.precision)
    return Problem(objective, summaries.ordinal_start.vector(layout))


def normal(summaries: Summaries, part: Part) -> Problem:
    layout = Layout.of(summaries.responses, part.kinds, part.scale)
    objective = Linear(layout, summaries.responses.block_people, summaries.moments, summaries.precision)
    return Problem(objective, summaries.linear_start.vector(layout))


def graded(summaries: Summaries, part: Part, *, logistic: bool) -> Problem:
    responses, members = summaries.responses, part.scale.members(part.factor)
    start = summaries.ordinal_start.of_factor(part.factor, members)
    layout = _factor_layout(responses, part, len(responses.groups))
    theta = start.stretched(_LOGIT if logistic else 1).vector(layout)
    codes = [group.of_items(members) for group in responses.coded_people]
    answered = [group.take(group.answering) for group in codes]
    return Problem(Marginal(Graded(layout, logistic), answered, theta[None], summaries.precision), theta)


def censored(summaries: Summaries, part: Part) -> Problem:
    responses = summaries.responses
    start = summaries.linear_start.of_factor(part.factor, part.scale.members(part.factor))
    layout, people = _factor_layout(responses, part, len(responses.groups)), responses.of_factor(part.factor).people
    everyone = People.together(people).answers
    curves = Censored(layout, everyone, floor=summaries.censoring != "ceiling", ceiling=summaries.censoring != "floor")
    theta = curves.uncensor(everyone, start.vector(layout))
    return Problem(Marginal(curves, people, theta[None], summaries.precision), theta)


def pooled_graded(summaries: Summaries, factor: int) -> Problem:
    """One logistic graded model of everyone, in the order of the groups."""
    responses, members = summaries.responses, summaries.responses.scale.members(factor)
    start = summaries.ordinal_start.of_factor(factor, members).pooled(responses.sizes)
    layout = _factor_layout(responses, Part(responses.scale, GRADED_KINDS, factor), groups=1)
    theta, codes = start.stretched(_LOGIT).vector(layout), People.together(responses.coded_people).of_items(members)
    return Problem(Marginal(Graded(layout, logistic=True), [codes], theta[None], summaries.precision), theta)


def _factor_layout(responses: Responses, part: Part, groups: int) -> Layout:
    scale, members = replace(part.scale.of_factor(part.factor), covariances=()), part.scale.members(part.factor)
    cuts = tuple(int(responses.categories.counts[item]) - 1 for item in members) if "threshold" in part.kinds else ()
    unasked = frozenset((group, members.index(item)) for group, item in responses.unasked if item in members)
    return shared_layout(scale, groups, False, part.kinds, cuts, 1, unasked if groups > 1 else frozenset())
