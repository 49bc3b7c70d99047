"""One sample's ladders, and what follows from its configural model. Each is fitted when first asked for."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mireport.battery.anchors import Anchors, choose_anchors
from mireport.battery.faults import Fault, find_faults
from mireport.battery.joint_anchors import choose_joint_anchors
from mireport.battery.ladder import Ladder, fit_ladder
from mireport.battery.methods import METHODS
from mireport.battery.plan import Plan
from mireport.battery.statistics import blank
from mireport.battery.summaries import Summaries
from mireport.models.estimators import Estimator
from mireport.models.fitting import Solution
from mireport.models.modification import ScoreTests
from mireport.models.parameters import marked
from mireport.sample.responses import Scale
from mireport.spec.pattern import FEWEST_ITEMS


class Estimate(NamedTuple):
    """A solution, with the estimator that gives its tests and standard errors."""

    estimator: Estimator
    solution: Solution


class Linking(NamedTuple):
    ladder: Ladder
    estimator: Estimator

    @property
    def configural(self) -> Estimate | None:
        return Estimate(self.estimator, self.ladder.configural) if self.ladder.configural.usable else None


class Fits:
    """`scale` is the sample's, or one with more residual covariances."""

    def __init__(self, summaries: Summaries, plan: Plan, scale: Scale) -> None:
        self.summaries, self.responses, self.plan, self.scale = summaries, summaries.responses, plan, scale
        self._ladders: dict[tuple[str, int | None], Ladder | None] = {}

    def parts(self, method: str) -> Sequence[int | None]:
        """The factors that the method takes one at a time, or None for all of them together."""
        return [None] if METHODS[method].joint or not METHODS[method].steps else range(len(self.scale.factors))

    def items_of(self, part: int | None) -> tuple[int, ...]:
        return tuple(range(len(self.scale.items))) if part is None else self.scale.members(part)

    def ladder(self, method: str, factor: int | None = None) -> Ladder | None:
        """None if the data do not even give the method a start."""
        if (method, factor) not in self._ladders:
            self._ladders[method, factor] = None
            if len(self.scale.items) < FEWEST_ITEMS:  # a factor of two items, parted from the rest
                return None
            with suppress(np.linalg.LinAlgError):
                if factor is None or not METHODS[method].joint:
                    problem = METHODS[method].problem(self.summaries, self.scale, factor or 0)
                    begun = problem.begun(self.summaries.pilots.get((method, factor)))
                    self._ladders[method, factor] = fit_ladder(METHODS[method], *begun, self.items_of(factor))
                elif whole := self.ladder(method):
                    self._ladders[method, factor] = whole.of_factor(factor, METHODS[method].on(self.scale, factor))
        return self._ladders[method, factor]

    def ladders(self) -> Iterator[tuple[str, Ladder]]:
        """Those of the plan's methods, part by part."""
        for method in self.plan.methods:
            for factor in self.parts(method):
                if METHODS[method].steps and (ladder := self.ladder(method, factor)):
                    yield method, ladder

    @cached_property
    def base(self) -> Estimate | None:
        """The structural method's configural model, if it has a usable solution."""
        ladder = self.ladder(self.plan.structural) if self.plan.has_base else None
        if ladder is None or not ladder.configural.usable:
            return None
        return Estimate(ladder.estimator(self.plan.deciding(self.plan.structural)), ladder.configural)

    @cached_property
    def alone(self) -> "list[Fits]":
        """Where the factors have no solution together, the fits of each, so that one does not condemn the rest."""
        if len(self.scale.factors) == 1 or not self.plan.scope.factors_alone or not METHODS[self.plan.linking].joint:
            return []
        if self.base or self.scale.cross_loadings:
            return []
        plan = self.plan.restricted(tuple(name for name in METHODS if METHODS[name].joint))
        each = []
        for factor in range(len(self.scale.factors)):
            members, responses = self.scale.members(factor), self.responses.of_factor(factor)
            anchors = plan.anchors and tuple(place for place, item in enumerate(members) if item in plan.anchors)
            of_factor = replace(plan, anchors=anchors, misfit_alpha=0)
            each.append(Fits(plan.summaries(responses), of_factor, responses.scale))
        return each

    def deciding_ladder(self, factor: int) -> Ladder | None:
        joint = METHODS[self.plan.primary].joint
        if joint and factor < len(self.alone):
            return self.alone[factor].deciding_ladder(0)
        return self.ladder(self.plan.primary, self.plan.deciding_part(self.scale, factor))

    @property
    def first_order(self) -> "Fits":
        """Of the model without second-order factors, on which no anchor or item test is to depend."""
        return self._without_second_order if self.scale.second_order else self

    @cached_property
    def _without_second_order(self) -> "Fits":
        return Fits(self.summaries.of_scale(self.responses.scale.first_order), self.plan, self.scale.first_order)

    @cached_property
    def faults(self) -> list[Fault]:
        """Of the loading pattern, in the deciding method's configural model."""
        if not self.scale.is_simple and (ladder := self.ladder(self.plan.primary)):
            with suppress(np.linalg.LinAlgError):
                return find_faults(ladder.estimator(self.plan.deciding(self.plan.primary)), ladder.configural)
        return []

    def unsound(self, trait: int) -> np.ndarray:
        """Per group, whether a fault of the pattern spoils this trait. A loading that runs away spoils it in all."""
        groups = [fault.group for fault in self.faults if fault.spoils(self.scale, trait)]
        everywhere = any(fault.kind != "collapsed" and fault.spoils(self.scale, trait) for fault in self.faults)
        return marked(groups, len(self.responses.groups)) | everywhere

    def linking_part(self, factor: int) -> int | None:
        """The one of the linking method's `parts` that holds this factor."""
        return None if METHODS[self.plan.linking].joint else factor

    def linking(self, part: int | None) -> Linking | None:
        """What gives anchors, partial models and effect sizes. `part` may be any factor that it holds."""
        ladder = self.ladder(self.plan.linking, None if METHODS[self.plan.linking].joint else part)
        return Linking(ladder, ladder.estimator(self.plan.deciding(self.plan.linking))) if ladder else None

    def reliabilities(self, factor: int) -> np.ndarray:
        """Per group, the maximal reliability that the deciding metric model implies; NaN without that model."""
        ladder = self.deciding_ladder(factor)
        metric = ladder.solution("metric") if ladder else None
        if metric is None or not metric.converged:
            return blank(1)
        scale, names = metric.model.layout.scale, [self.scale.items[item] for item in self.scale.members(factor)]
        shares = metric.objective.residual_shares(metric.theta).reshape(-1, len(scale.items))
        counted = metric.model.layout.asked & [item in names for item in scale.items]
        signal = ((1 / np.maximum(shares, 0.01) - 1) * counted).sum(axis=1)
        return np.maximum(signal, 0) / (1 + np.abs(signal))

    @cached_property
    def anchors(self) -> Anchors | None:
        if self.alone:
            return Anchors.joined([part.anchors for part in self.alone], [len(part.scale.items) for part in self.alone])
        parts = self.parts(self.plan.linking)
        each = [self._anchors_of(part) for part in parts]
        return Anchors.joined(each, [len(self.items_of(part)) for part in parts]) if any(each) else None

    def _anchors_of(self, part: int | None) -> Anchors | None:
        if (linking := self.first_order.linking(part)) and linking.configural:
            declared = self.plan.anchors and tuple(linking.ladder.places(self.plan.anchors))
            with suppress(np.linalg.LinAlgError):
                choose = choose_joint_anchors if self.scale.cross_loadings else choose_anchors
                return choose(*linking.configural, declared)
        return None

    def linking_configural(self, factor: int) -> tuple[Estimate, int] | None:
        """The model that the factor's anchors come from, and the factor's place in it."""
        if self.alone:
            return self.alone[factor].linking_configural(0)
        if (linking := self.first_order.linking(factor)) and linking.configural:
            return linking.configural, linking.ladder.place_of(self.scale.traits[factor])
        return None

    @property
    def anchor_items(self) -> tuple[int, ...] | None:
        """Declared, or else chosen; None where none could be."""
        return self.plan.anchors or (self.anchors.items if self.anchors else None)

    @cached_property
    def score_tests(self) -> ScoreTests | None:
        """Of the residual covariances that the base model leaves out."""
        with suppress(np.linalg.LinAlgError):
            return self.base.estimator.score_tests(self.base.solution) if self.base else None
        return None
