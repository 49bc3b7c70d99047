"""One data set as each method's objective and start, with the costly summaries made once."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from mireport.battery.methods import METHODS
from mireport.battery.plan import Plan
from mireport.models.dwls import Dwls
from mireport.models.fitting import Objective
from mireport.models.item_curves import Censored, Graded
from mireport.models.linear import Linear
from mireport.models.marginal import Marginal
from mireport.models.normal.likelihood import Block
from mireport.models.parameters import Layout, shared_layout
from mireport.models.polychoric import Polychorics
from mireport.models.start import Start, rough_start
from mireport.sample.responses import Responses, Scale

_LOGIT = 1.75  # logistic over normal-ogive parameters


class Sample:
    def __init__(self, responses: Responses, plan: Plan) -> None:
        self.responses, self.plan = responses, plan

    def objective(self, method: str, scale: Scale, factor: int | None = None) -> tuple[Objective, np.ndarray]:
        """With a start that satisfies every model. `scale` may have more residual covariances than the data's."""
        entry, precision = METHODS[method], self.plan.precision
        start = self._ordinal_start if entry.categorical else self._linear_start
        if factor is None:
            layout = Layout.of(self.responses, entry.kinds, scale)
            if entry.categorical:
                return Dwls(layout, self.polychorics, precision), start.vector(layout)
            return Linear(layout, self.blocks, precision), start.vector(layout)

        members = scale.members(factor)
        layout, start = self._factor_layout(factor, entry.kinds), start.of_factor(factor, members)
        if entry.categorical:
            theta = start.stretched(_LOGIT if method == "grm-logit" else 1).vector(layout)
            codes = [group[:, members] for group in self.responses.categories.codes]
            answered = [group[(group >= 0).any(axis=1)] for group in codes]
            return Marginal(Graded(layout, method == "grm-logit"), answered, theta[None], precision), theta
        answers, censoring = self.responses.of_factor(factor).answers, self.plan.censoring
        curves = Censored(layout, np.concatenate(answers), censoring != "ceiling", censoring != "floor")
        theta = curves.uncensor(np.concatenate(answers), start.vector(layout))
        return Marginal(curves, answers, theta[None], precision), theta

    def pooled_graded(self, factor: int) -> tuple[Marginal, np.ndarray]:
        """One logistic graded model of everyone, in the order of the groups."""
        members, layout = self.responses.scale.members(factor), self._factor_layout(factor, METHODS["lor"].kinds, 1)
        start = self._ordinal_start.of_factor(factor, members).pooled(self.responses.sizes)
        theta, codes = start.stretched(_LOGIT).vector(layout), np.concatenate(self.responses.categories.codes)
        return Marginal(Graded(layout, logistic=True), [codes[:, members]], theta[None], self.plan.precision), theta

    @cached_property
    def polychorics(self) -> Polychorics:
        categories = self.responses.categories
        if categories.counts.min() < 2:
            raise np.linalg.LinAlgError("an item is left with one category")
        if self.responses.paired:
            counts = np.tile(categories.counts, len(categories.codes))
            return Polychorics([np.hstack(categories.codes)], counts, self.plan.precision)
        return Polychorics(categories.codes, categories.counts, self.plan.precision)

    @cached_property
    def blocks(self) -> list[Block]:
        return [Block(answers) for answers in self.responses.blocks]

    @cached_property
    def _ordinal_start(self) -> Start:
        statistics = self.polychorics
        layout = Layout.of(self.responses, METHODS["ccfa"].kinds)
        return rough_start(layout, statistics.matrices, statistics.thresholds, self.responses.sizes)

    @cached_property
    def _linear_start(self) -> Start:
        covariances, means = (
            np.array([getattr(block, part) for block in self.blocks]) for part in ("pairwise", "means")
        )
        return rough_start(Layout.of(self.responses, METHODS["linear"].kinds), covariances, means, self.responses.sizes)

    def _factor_layout(self, factor: int, kinds: tuple[str, ...], groups: int | None = None) -> Layout:
        whole = self.responses.scale
        scale, members = replace(whole.of_factor(factor), covariances=()), whole.members(factor)
        counts = (
            tuple(int(self.responses.categories.counts[item]) - 1 for item in members) if "threshold" in kinds else ()
        )
        return shared_layout(scale, groups or len(self.responses.groups), False, kinds, counts)
