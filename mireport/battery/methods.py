"""The registry of methods: what each estimates, how, and what it supports. The battery names none elsewhere."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from mireport.battery import objectives
from mireport.battery.objectives import Part, Problem
from mireport.battery.regressions import regression_tests
from mireport.battery.restrictions import Restrictions, loadings_first, second_order, thresholds_first
from mireport.battery.summaries import Summaries
from mireport.models.estimators import Estimator
from mireport.models.estimators.likelihood import Ml, Mlr, Mlrs
from mireport.models.estimators.linear import LinearMl, LinearMlr, LinearMlrs
from mireport.models.estimators.wlsmv import Wlsmv
from mireport.models.estimators.wlsr import Wlsr
from mireport.models.fitting import Objective
from mireport.models.parameters import GRADED_KINDS, LINEAR_KINDS
from mireport.sample.responses import Responses, Scale
from mireport.spec.pattern import FEWEST_ITEMS

# From the items that each baseline holds equal to that baseline's tests, (items, 3, OfTest).
ItemTests = Callable[[Summaries, Mapping[str, Sequence[int]]], dict[str, np.ndarray]]


class Step(NamedTuple):
    model: str
    hypothesis: str


@dataclass(frozen=True, kw_only=True)
class Method:
    kinds: tuple[str, ...]  # of item parameters, the location first
    estimators: tuple[type[Estimator], ...]
    usual_estimator: str  # decides, but for a survey design
    customary_estimator: str  # whose standard errors other programs give

    # The ladder, if it has one.
    objective: Callable[[Summaries, Part], Problem] | None = None
    steps: tuple[Step, ...] = ()  # after the configural model
    restrictions: Restrictions = loadings_first  # one model for each

    # Item tests: refits of the ladder's models, unless it has a way of its own.
    item_estimators: tuple[str, ...] = ()  # those run unless the plan names others; none if it tests no items
    item_tests: ItemTests | None = None
    leaves_items_to: str | None = None  # a method whose item tests make its own needless

    joint: bool = False  # it fits all factors together
    fit_indices: bool = False  # each model has a chi-square, RMSEA and CFI
    waves: bool = False  # it models the dependence between waves
    residual_covariances: bool = False
    link_variance: float = 1.0  # of an ordinal item's residual, where that is no parameter
    full_information: bool = False  # unbiased where answers are missing because of other answers
    obstacle: Callable[[Responses], str | None] | None = None  # any further reason why some data do not suit it

    @property
    def categorical(self) -> bool:
        return self.kinds[0] == "threshold"

    @property
    def structural(self) -> str:
        """The method that fits the whole scale, with residual covariances, to answers as this one takes them."""
        return usual_method(self.categorical)

    @property
    def estimator_names(self) -> tuple[str, ...]:
        return tuple(estimator.name for estimator in self.estimators)

    def valid_estimators(self, surveyed: bool) -> tuple[str, ...]:
        """Under a survey design only the robust ones are. Of those the last allows for its df, and decides."""
        return tuple(own.name for own in self.estimators if (own.robust if surveyed else not own.for_designs))

    @property
    def models(self) -> tuple[str, ...]:
        return ("configural", *(step.model for step in self.steps))

    @property
    def means_model(self) -> str:
        """The model in which means can be compared. Any step after it decides nothing about them."""
        return "scalar-2" if "scalar-2" in self.models else "scalar"

    def on(self, scale: Scale, factor: int | None = None) -> "Method":
        """With the steps that it takes for this trait, or for all factors together."""
        higher = self.joint and scale.second_order and (factor is None or factor in scale.higher)
        return self._of_second_order if higher else self

    @cached_property
    def _of_second_order(self) -> "Method":
        metric = self.models.index("metric")
        steps = *self.steps[:metric], SECOND_ORDER_STEPS[0], self.steps[metric], SECOND_ORDER_STEPS[1]
        return replace(self, steps=steps, restrictions=partial(second_order, self.restrictions, metric))

    @property
    def item_hypotheses(self) -> tuple[str, str, str]:
        return "loadings", "thresholds" if self.categorical else "intercepts", "both"

    def problem(self, summaries: Summaries, scale: Scale, factor: int = 0) -> Problem:
        """`factor` matters only to a method that takes one at a time."""
        if self.objective is None:
            raise TypeError("this method has no ladder")
        return self.objective(summaries, Part(scale, self.kinds, factor))

    def estimator(self, name: str, objective: Objective) -> Estimator:
        return self.estimators[self.estimator_names.index(name)](objective)

    def has_own_fit(self, estimator: str) -> bool:
        return self.estimators[self.estimator_names.index(estimator)].own_fit

    def why_not(self, responses: Responses) -> str | None:
        """The reason why it cannot be run on these data, if there is one."""
        if responses.paired and not self.waves:
            return why_not_paired(responses)
        if responses.unasked and not self.steps:
            return "Its matching score needs the same items in every group."
        if responses.designs and not self.valid_estimators(surveyed=True):
            return "Its tests take people as independent and unweighted, and are not valid under the survey design."
        if self.categorical and not responses.scale.ordinal:
            return "It is for ordinal items, and these are continuous."
        if not self.joint and (reason := why_not_factor_by_factor(responses.scale)):
            return reason
        return self.obstacle(responses) if self.obstacle else None


def why_not_paired(responses: Responses) -> str:
    return f"It cannot model the dependence between {related_units(responses)}."


def related_units(responses: Responses) -> str:
    return "the members of a pair" if responses.partners else "waves"


def why_not_factor_by_factor(scale: Scale) -> str | None:
    if scale.cross_loadings:
        return "It takes one factor at a time, and would mistake an item's other factor for bias."
    if min(np.bincount(scale.factor_of)) < FEWEST_ITEMS:
        return "It takes one factor at a time, and a factor of two items is not identified alone."
    return None


def _has_shared_binary_item(responses: Responses) -> str | None:
    if any(responses.categories.counts[item] == 2 for item, _ in responses.scale.cross_loadings):
        return "Its steps are not identified where a binary item loads on two factors."
    return None


def _lacks_inner_answers(responses: Responses) -> str | None:
    answers = np.concatenate(responses.answers)
    if ((answers > np.nanmin(answers, axis=0)) & (answers < np.nanmax(answers, axis=0))).any(axis=0).all():
        return None
    return "It needs answers between the lowest and the highest, which an item with two categories lacks."


SECOND_ORDER_STEPS = Step("metric-2", "second-order-loadings"), Step("scalar-2", "factor-intercepts")
_CHANG = Step("metric", "loadings"), Step("scalar", "thresholds")
_MEREDITH = Step("metric", "loadings"), Step("scalar", "intercepts"), Step("strict", "residuals")

_CCFA = Method(
    kinds=GRADED_KINDS,
    estimators=(Wlsmv, Wlsr),
    usual_estimator="WLSR",
    customary_estimator="WLSMV",
    objective=objectives.polychoric,
    steps=_CHANG,
    item_estimators=("WLSMV", "WLSR"),
    joint=True,
    fit_indices=True,
    waves=True,
    residual_covariances=True,
)
_GRM = Method(
    kinds=GRADED_KINDS,
    estimators=(Ml, Mlr, Mlrs),
    usual_estimator="MLR",
    customary_estimator="ML",
    objective=partial(objectives.graded, logistic=False),
    steps=_CHANG,
    item_estimators=("ML",),
    full_information=True,
)
METHODS = {
    "ccfa": _CCFA,
    "ccfa-wu": replace(
        _CCFA,
        kinds=("threshold", *LINEAR_KINDS),
        steps=(Step("thresholds", "thresholds"), *_MEREDITH),
        restrictions=thresholds_first,
        item_estimators=(),
        obstacle=_has_shared_binary_item,
    ),
    "grm": _GRM,
    "grm-logit": replace(
        _GRM, objective=partial(objectives.graded, logistic=True), link_variance=np.pi**2 / 3, leaves_items_to="grm"
    ),
    "lor": Method(
        kinds=GRADED_KINDS,
        estimators=(Ml,),
        usual_estimator="ML",
        customary_estimator="ML",
        item_estimators=("ML",),
        item_tests=regression_tests,
    ),
    "linear": Method(
        kinds=LINEAR_KINDS,
        estimators=(LinearMl, LinearMlr, LinearMlrs),
        usual_estimator="MLR",
        customary_estimator="MLR",
        objective=objectives.normal,
        steps=_MEREDITH,
        item_estimators=("ML", "MLR"),
        joint=True,
        fit_indices=True,
        waves=True,
        residual_covariances=True,
        full_information=True,
    ),
    "tobit": Method(
        kinds=LINEAR_KINDS,
        estimators=(Ml, Mlr, Mlrs),
        usual_estimator="MLR",
        customary_estimator="MLR",
        objective=objectives.censored,
        steps=_MEREDITH,
        full_information=True,
        obstacle=_lacks_inner_answers,
    ),
}

# Whose anchored tests decide an item, the best first. A method not listed comes last.
BEST_FOR_ITEMS = "ccfa", "grm", "grm-logit", "linear", "lor"
ORDERED_FULL_INFORMATION = "grm"  # has the normal latent responses of ccfa, and uses every answer
FULL_INFORMATION = "linear"  # serves where people drop out between waves


def usual_method(ordinal: bool) -> str:
    return "ccfa" if ordinal else "linear"


def usual_primary(methods: Sequence[str], ordinal: bool) -> str:
    """The usual method if it is among these, or if none of them has a ladder; else the first that has."""
    ladders, usual = [method for method in methods if METHODS[method].steps], usual_method(ordinal)
    return usual if usual in ladders or not ladders else ladders[0]
