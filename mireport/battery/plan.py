"""What the battery is to run, and which of its tests decide."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from mireport.battery.methods import BEST_FOR_ITEMS, FULL_INFORMATION, METHODS, ORDERED_FULL_INFORMATION
from mireport.battery.pilots import Pilots
from mireport.battery.statistics import Key
from mireport.battery.summaries import Summaries
from mireport.models.identification import tested_together
from mireport.models.precision import REPORTED, SIMULATED, Precision
from mireport.sample.responses import Responses, Scale


class Wanted(NamedTuple):
    """The estimators by which one method tests the steps of its ladder, and the items."""

    steps: tuple[str, ...] = ()
    items: tuple[str, ...] = ()


@dataclass(frozen=True)
class Scope:
    """What a battery gives beside the deciding tests. The defaults are for the scale as it was declared."""

    factors: tuple[int, ...] | None = None  # those that are tested; None for all
    whole_ladder: bool = True  # the primary steps for all factors at once, beside those for each
    fit_indices: bool = True  # of the ladders' models
    base_fit: bool = False  # even where neither anchors nor residual covariances are sought
    reliability: bool = True
    factors_alone: bool = True  # if the factors have no solution together

    def covers(self, factor: int) -> bool:
        return self.factors is None or factor in self.factors


@dataclass(frozen=True, kw_only=True)
class Plan:
    wanted: Mapping[str, Wanted]  # by method
    baselines: tuple[str, ...] = ("anchored", "constrained")  # of the item tests
    scope: Scope = Scope()

    primary: str  # the method whose ladder decides
    item_deciders: tuple[str, ...] = BEST_FOR_ITEMS  # the first of these that tests items decides
    deciding_estimators: Mapping[str, str] = field(default_factory=dict)  # by method, where not its usual one
    indices_decide: bool = True
    surveyed: bool = False  # the people have weights, clusters or strata
    polychorics: bool = True  # False where the data cannot bear them: nothing that decides then rests on them
    judges_fit: bool = True  # False where there are too few people for a χ² of the whole model
    has_base: bool = True  # False where only the primary method is fitted in the structural one's place, for its size

    anchors: tuple[int, ...] | None = None  # None: chosen from the data
    misfit_alpha: float = 0.05  # the level at which the configural model is rejected and mended; 0 for never
    lor_score: str = "latent"
    censoring: str = "both"

    precision: Precision = REPORTED
    frozen_scaling: bool = False  # item models are scaled by their base model's sandwich, not each by its own
    # Up to this many items, freezing the anchored tests' scaling would change their error rate and save little.
    exact_up_to: int = 6

    @classmethod
    def of(cls, methods: Sequence[str], primary: str, item_methods: Collection[str] = (), **settings: Any) -> "Plan":
        """Each method's ladder by all its estimators, and the usual item tests of `item_methods`.

        A primary method decides the items too, unless it takes as continuous what could be taken as ordered.
        """
        tests_items = METHODS[primary].categorical or not settings.get("polychorics", True)
        settings.setdefault("item_deciders", (primary,) * tests_items + BEST_FOR_ITEMS)
        wanted = {name: _usual(name, name in item_methods, settings.get("surveyed", False)) for name in methods}
        plan = cls(wanted=wanted, primary=primary, **settings)
        return replace(
            plan, wanted=wanted | {name: plan._with_deciding(name, wanted[name]) for name in plan._testers[:1]}
        )

    @property
    def methods(self) -> tuple[str, ...]:
        return tuple(self.wanted)

    @property
    def item_methods(self) -> tuple[str, ...]:
        return tuple(method for method, wanted in self.wanted.items() if wanted.items)

    @property
    def structural(self) -> str:
        """The method that judges the base model, and mends it. It fits all factors together."""
        return self._structural_for(self.primary)

    @property
    def linking(self) -> str:
        """The method whose estimates give anchors, partial models and effect sizes."""
        if not self.has_base:
            return self.primary
        ordered = METHODS[self.primary].categorical and not self.polychorics
        return ORDERED_FULL_INFORMATION if ordered else self.structural

    def estimators(self, method: str) -> tuple[str, ...]:
        """Of its ladder."""
        return self.wanted[method].steps

    def deciding(self, method: str) -> str:
        """The estimator that counts wherever this method is relied on, whether or not the plan lists its tests."""
        usual = METHODS[method].valid_estimators(True)[-1] if self.surveyed else METHODS[method].usual_estimator
        return self.deciding_estimators.get(method, usual)

    def customary(self, method: str) -> str:
        """The estimator whose standard errors other programs give."""
        return METHODS[method].valid_estimators(True)[0] if self.surveyed else METHODS[method].customary_estimator

    def fitting(self, method: str) -> str:
        """The estimator under whose name the deciding one's models have their fit."""
        return self.deciding(method) if METHODS[method].has_own_fit(self.deciding(method)) else self.customary(method)

    def item_decider(self, scale: Scale, factor: int) -> str | None:
        """The method whose anchored tests decide. Residual covariances need one that can represent them."""
        if "anchored" not in self.baselines or not (testers := self._testers):
            return None
        if any(scale.factor_of[first] == scale.factor_of[second] == factor for first, second in scale.covariances):
            return next((method for method in testers if METHODS[method].residual_covariances), testers[0])
        return testers[0]

    def step_keys(self, scale: Scale) -> Iterator[Key]:
        """The ladders wanted. The primary method tests each factor's steps, even if it fits all factors together."""
        factors = range(len(scale.factors))
        for method, wanted in self.wanted.items():
            if not METHODS[method].joint:
                yield from (Key(method, estimator, factor) for factor in factors for estimator in wanted.steps)
                continue
            parts = [self.deciding_part(scale, trait) for trait in range(len(scale.traits))]
            if self.scope.whole_ladder or method != self.primary or None in parts:
                yield from (Key(method, estimator) for estimator in wanted.steps)
            if method == self.primary:
                of_factors = [name for name in wanted.steps if name in (self.fitting(method), self.deciding(method))]
                yield from (
                    Key(method, estimator, factor) for estimator in of_factors for factor in parts if factor is not None
                )

    def deciding_part(self, scale: Scale, trait: int) -> int | None:
        """The trait, if it has a ladder of its own; None if its steps are those of all factors together."""
        method, all_items = METHODS[self.primary], len(tested_together(scale, trait)) == len(scale.factors)
        return None if method.joint and all_items and method.on(scale, trait) is method.on(scale) else trait

    def item_keys(self) -> Iterator[Key]:
        for method, wanted in self.wanted.items():
            for baseline in self.baselines:
                yield from (Key(method, estimator, baseline=baseline) for estimator in wanted.items)

    def freezes(self, baseline: str, items: int) -> bool:
        return self.frozen_scaling and (baseline == "constrained" or items > self.exact_up_to)

    def summaries(self, responses: Responses, pilots: Pilots | None = None) -> Summaries:
        return Summaries(responses, self.precision, self.censoring, self.lor_score, pilots or {})

    def decided_by(self, method: str, estimator: str) -> "Plan":
        """With another of the method's estimators deciding, and run wherever the method is."""
        if estimator not in METHODS[method].estimator_names:
            raise ValueError(f"{method} has no estimator {estimator}")
        plan = replace(self, deciding_estimators={**self.deciding_estimators, method: estimator})
        return replace(plan, wanted={name: plan._with_deciding(name, wanted) for name, wanted in self.wanted.items()})

    def restricted(self, methods: Collection[str]) -> "Plan":
        return replace(self, wanted={method: wanted for method, wanted in self.wanted.items() if method in methods})

    def only_deciding(self, methods: Collection[str]) -> "Plan":
        """Without these methods' other estimators."""
        fewer = {
            method: Wanted(*((self.deciding(method),) if estimators else () for estimators in wanted))
            for method, wanted in self.wanted.items()
            if method in methods
        }
        return replace(self, wanted={**self.wanted, **fewer})

    def without_idle(self, methods: Collection[str]) -> "Plan":
        """Those of these methods that decide nothing keep only their first estimator."""
        idle = set(methods) & set(self.wanted) - {self.primary, *self._testers[:1]}
        fewer = {method: Wanted(*(estimators[:1] for estimators in self.wanted[method])) for method in idle}
        return replace(self, wanted={**self.wanted, **fewer})

    def without_base(self) -> "Plan":
        """For methods that take one factor at a time: no joint model judges the fit, and nothing is mended."""
        return replace(self, has_base=False, judges_fit=False, misfit_alpha=0)

    def for_simulation(self) -> "Plan":
        return replace(self, precision=SIMULATED, frozen_scaling=True)

    def for_mended(self, factors: tuple[int, ...] | None = None) -> "Plan":
        """Only the deciding tests of these factors, by methods that can represent a residual covariance."""
        primary = self._with_covariances(self.primary)
        wanted = {primary: _usual(primary, False, self.surveyed)}
        baselines = ("anchored",) if "anchored" in self.baselines and self.item_methods else ()
        if baselines:
            tester = self._with_covariances(self._testers[0])
            wanted[tester] = wanted.get(tester, Wanted())._replace(items=METHODS[tester].item_estimators)
        scope = Scope(
            factors,
            whole_ladder=False,
            fit_indices=self.indices_decide,
            base_fit=True,
            reliability=False,
            factors_alone=False,
        )
        return replace(
            self, wanted=wanted, primary=primary, baselines=baselines, scope=scope, misfit_alpha=0, exact_up_to=0
        ).only_deciding(wanted)

    @property
    def _testers(self) -> list[str]:
        """The methods that test items, the best first."""
        ranked = [name for name in dict.fromkeys(self.item_deciders + self.item_methods) if name in self.item_methods]
        return [name for name in ranked if self.polychorics or METHODS[name].full_information] or ranked

    def _structural_for(self, method: str) -> str:
        return METHODS[method].structural if self.polychorics else FULL_INFORMATION

    def _with_covariances(self, method: str) -> str:
        return method if METHODS[method].residual_covariances else self._structural_for(method)

    def _with_deciding(self, method: str, wanted: Wanted) -> Wanted:
        return Wanted(*(names and tuple(dict.fromkeys((*names, self.deciding(method)))) for names in wanted))


def item_methods(methods: Sequence[str], primary: str, ordinal: bool) -> tuple[str, ...]:
    """Those that usually test items. One that takes ordinal answers for continuous does so only where it decides."""
    return tuple(
        name
        for name in methods
        if (method := METHODS[name]).item_estimators
        and method.leaves_items_to not in methods
        and (method.categorical or not ordinal or name == primary)
    )


def _usual(name: str, items: bool, surveyed: bool) -> Wanted:
    method = METHODS[name]
    valid, of_items = method.valid_estimators(surveyed), method.item_estimators if items else ()
    if surveyed and of_items:
        of_items = tuple(own for own in valid if own in of_items or own == valid[-1])
    return Wanted(steps=valid if method.steps else (), items=of_items)
