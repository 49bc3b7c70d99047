"""What the battery is to run, and which of its tests decide."""

from dataclasses import dataclass, field, replace

from mireport.battery.methods import METHODS
from mireport.models.precision import REPORTED, SIMULATED, Precision
from mireport.sample.responses import Scale


@dataclass(frozen=True)
class Plan:
    methods: tuple[str, ...]
    primary: str
    item_methods: tuple[str, ...]  # those of `methods` that test items
    baselines: tuple[str, ...] = ("anchored", "constrained")
    anchors: tuple[int, ...] | None = None  # None: chosen from the data
    lor_score: str = "latent"
    censoring: str = "both"
    misfit_alpha: float = 0.05  # the level at which the configural model is rejected and mended; 0 for never
    indices_decide: bool = True  # else a mended model's steps need no fit indices
    without_mlr: frozenset[str] = field(default_factory=frozenset)  # methods whose MLR is not wanted
    precision: Precision = REPORTED

    @property
    def structural(self) -> str:
        """The method whose estimates give anchors, mends, partial models, effect sizes and the simulated population."""
        return "ccfa" if METHODS[self.primary].categorical else "linear"

    @property
    def simulated(self) -> bool:
        return self.precision == SIMULATED

    def estimators(self, method: str) -> tuple[str, ...]:
        return tuple(name for name in METHODS[method].estimators if name != "MLR" or method not in self.without_mlr)

    def item_estimators(self, method: str) -> tuple[str, ...]:
        return self.estimators(method) if METHODS[method].joint else ("ML",)

    def item_deciders(self, scale: Scale, factor: int) -> tuple[str, str] | None:
        """The methods whose anchored tests decide an item's loading and its location (D'Urso et al., 2022)."""
        if "anchored" not in self.baselines or not self.item_methods:
            return None
        graded = [method for method in ("grm", "grm-logit") if method in self.item_methods]
        ccfa = [method for method in ("ccfa",) if method in self.item_methods]
        rest = [method for method in ("linear", "lor") if method in self.item_methods]
        if any(scale.factor_of[first] == scale.factor_of[second] == factor for first, second in scale.covariances):
            best = sorted(ccfa + graded + rest, key=lambda method: not METHODS[method].joint)[0]
            return best, best
        return (graded + ccfa + rest)[0], (ccfa + graded + rest)[0]

    def restricted(self, methods: tuple[str, ...]) -> "Plan":
        kept = tuple(method for method in self.methods if method in methods)
        return replace(self, methods=kept, item_methods=tuple(method for method in self.item_methods if method in kept))

    def for_mended(self) -> "Plan":
        """Only the deciding tests, by methods that can represent a residual covariance."""
        primary = self.primary if METHODS[self.primary].joint else self.structural
        baselines = ("anchored",) if "anchored" in self.baselines and self.item_methods else ()
        linear = "linear" in self.item_methods and not {"ccfa", "grm", "grm-logit"} & set(self.item_methods)
        tested = ("linear" if linear else "ccfa",) * len(baselines)
        methods = tuple(dict.fromkeys((primary, *tested)))
        return replace(self, methods=methods, primary=primary, item_methods=tested, baselines=baselines, misfit_alpha=0)


def item_methods(methods: tuple[str, ...], primary: str, ordinal: bool) -> tuple[str, ...]:
    tests_items = {
        "ccfa": True,
        "grm": True,
        "grm-logit": "grm" not in methods,
        "lor": True,
        "linear": not ordinal or primary == "linear",
    }
    return tuple(method for method in methods if tests_items.get(method))
