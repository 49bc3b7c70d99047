"""How much memory the battery takes, from the sizes of its largest arrays.

The factors are the number of such arrays that are alive at once. docs/memory.md compares them with measurements.
"""

from dataclasses import dataclass

import numpy as np

from mireport.battery.methods import METHODS, Method
from mireport.battery.plan import Plan
from mireport.battery.statistics import OfTest
from mireport.models.clusters import Clusters
from mireport.sample.responses import Responses

_FLOAT = 8  # bytes
_PER_ANSWER = 80  # bytes of its copies: as read, coded, centred and scored
PROCESS = 150_000_000  # an interpreter with NumPy and SciPy


@dataclass(frozen=True)
class Shape:
    factor_sizes: tuple[int, ...]  # items
    categories: float  # of the average item; 0 if they are continuous
    groups: int
    rows: int  # over all groups or waves
    paired: bool = False
    gaps: bool = False  # some answers are missing
    arms: int = 1
    clusters: int = 0  # of a survey design; with strata alone, each person is one
    linked: bool = False  # clusters or strata span the blocks

    @classmethod
    def of(cls, responses: Responses) -> "Shape":
        scale, clusters = responses.scale, Clusters(responses.people[:: responses.waves])
        return cls(
            factor_sizes=tuple(np.bincount(scale.factor_of).tolist()),
            categories=float(responses.categories.counts.mean()) if scale.ordinal else 0,
            groups=len(responses.groups),
            rows=sum(map(len, responses.answers)),
            paired=responses.paired,
            gaps=any(np.isnan(answers).any() for answers in responses.answers),
            arms=responses.arms,
            clusters=clusters.count,
            linked=clusters.linked,
        )

    @property
    def items(self) -> int:
        return sum(self.factor_sizes)

    @property
    def blocks(self) -> int:
        """An arm's waves share one."""
        return self.arms if self.paired else self.groups

    def per_block(self, count: int) -> int:
        return count * self.groups // self.blocks


def battery_bytes(shape: Shape, plan: Plan) -> float:
    """At its peak, for one sample."""
    return people_bytes(shape, plan) + model_bytes(shape, plan) + passing_bytes(shape, plan)


def _linked_meats(shape: Shape, plan: Plan) -> float:
    """Elements: two Γ and a square over all blocks, or their roots; and the meats of the models that are kept."""
    if not shape.linked:
        return 0
    statistics = shape.blocks * _statistics(shape) * any(METHODS[own].categorical for own in plan.methods)
    total = (4 + 2 * len(shape.factor_sizes)) * statistics * min(statistics, 2 * shape.clusters)
    for method in (METHODS[name] for name in plan.methods):
        slots = shape.blocks * sum(_slots(shape, method, shape.items, len(shape.factor_sizes)))
        total += 3 * (len(method.models) + 4) * slots * min(slots, 2 * shape.clusters)
    return total


def _passing_scores(shape: Shape, plan: Plan) -> float:
    """Elements under a design: the clusters' totals, and in a likelihood each person's scores."""
    if not plan.surveyed:
        return 0
    people, variables = shape.rows * shape.blocks / shape.groups, shape.per_block(shape.items)
    totals = 3 * min(people, shape.clusters * shape.blocks) * _statistics(shape)
    slots = [sum(_slots(shape, METHODS[name], shape.items, len(shape.factor_sizes))) for name in plan.methods]
    saturated = any(METHODS[name].joint and METHODS[name].full_information for name in plan.methods)
    return max(totals, 3 * people * max(*slots, saturated * variables * (variables + 3) / 2 / shape.blocks))


def people_bytes(shape: Shape, plan: Plan) -> float:
    """A method that integrates over the trait keeps, for each person, an indicator of each category of each item."""
    methods = [METHODS[name] for name in plan.methods if not METHODS[name].joint]
    indicators = sum(shape.categories if method.categorical else 4 for method in methods)
    return shape.rows * shape.items * (_PER_ANSWER + _element(plan) * indicators)


def model_bytes(shape: Shape, plan: Plan) -> float:
    # Beside its ladder, one method has anchored, partial and mended models.
    most = plan.structural if plan.has_base else plan.linking
    kept = sum(_kept(shape, METHODS[own], len(METHODS[own].models) + 4 * (own == most)) for own in _fitted(plan))
    return (
        _FLOAT * (kept + _linked_meats(shape, plan))
        + _element(plan) * _covariances(shape, plan)
        + _ladders_by_factor(shape, plan)
    )


def passing_bytes(shape: Shape, plan: Plan) -> float:
    """What is free again when the battery ends."""
    return _FLOAT * max(_passing_scores(shape, plan), *(_passing(shape, METHODS[name]) for name in _fitted(plan)))


def _fitted(plan: Plan) -> list[str]:
    return list(dict.fromkeys((*plan.methods, *[plan.structural] * plan.has_base)))


def replications_bytes(shape: Shape, plan: Plan, replications: int) -> float:
    """Of their statistics, which are held singly and stacked, and then turned into p values and flags."""
    arrays = len(list(plan.item_keys())) + 2  # the mended model's too
    items = 3 * _FLOAT * arrays * shape.items * 3 * len(OfTest)
    return replications * (items + 1_000 * len(plan.methods) * (1 + len(shape.factor_sizes)))


def _statistics(shape: Shape, threshold_share: float = 1) -> float:
    """Thresholds and polychoric correlations, per block."""
    variables = shape.per_block(shape.items)
    return variables * (variables - 1) / 2 + variables * (shape.categories - 1) * threshold_share


def _slots(shape: Shape, method: Method, items: int, factors: int) -> tuple[float, float]:
    """A block's thresholds, and its other parameters."""
    variables, factors = shape.per_block(items), shape.per_block(factors)
    thresholds = variables * (shape.categories - 1) if method.categorical else 0
    return thresholds, variables * (len(method.kinds) - method.categorical) + factors * (factors + 3) / 2


def _element(plan: Plan) -> int:
    return np.dtype(plan.precision.dtype).itemsize


def _covariances(shape: Shape, plan: Plan) -> float:
    """Elements of Γ, the statistics' sampling covariance: two of it for each block."""
    needed = any(METHODS[own].categorical and METHODS[own].joint for own in _fitted(plan))
    return 2 * shape.blocks * _statistics(shape) ** 2 if needed else 0


def _kept(shape: Shape, method: Method, models: int, threshold_share: float = 1) -> float:
    """Elements that stay with each fitted model: its Hessian, meat and inverse, and for DWLS its Jacobians."""
    if not method.joint:
        return 3 * models * shape.blocks * sum(sum(_slots(shape, method, own, 1)) ** 2 for own in shape.factor_sizes)
    thresholds, others = _slots(shape, method, shape.items, len(shape.factor_sizes))
    jacobian = _statistics(shape, threshold_share) * others if method.categorical else 0
    return 3 * models * shape.blocks * ((thresholds * threshold_share + others) ** 2 + jacobian)


def _ladders_by_factor(shape: Shape, plan: Plan) -> float:
    """Bytes. The primary method has one per factor, with only its own thresholds, and their rows of Γ."""
    method, factors = METHODS[plan.primary], len(shape.factor_sizes)
    if factors == 1 or not method.joint:
        return 0
    rows_of_covariances = shape.blocks * _statistics(shape, 1 / factors) * shape.per_block(shape.items)
    each = _FLOAT * _kept(shape, method, len(method.models), 1 / factors)
    each += _element(plan) * rows_of_covariances * max(shape.categories - 1, 0) / factors
    return 2 * factors * each  # as declared, and mended


def _passing(shape: Shape, method: Method) -> float:
    """Elements of the largest step that frees its arrays again."""
    if not method.joint:
        return 0
    variables = shape.per_block(shape.items)
    # Score tests of residual covariances, which for waves pair only the items of one wave.
    steps: list[float] = [5 * shape.blocks * shape.per_block(shape.items * (shape.items - 1) // 2) ** 2]
    # Difference tests have columns for both models' shared parameters. What follows them compares all pairs of groups.
    steps.append(25 * shape.blocks * sum(_slots(shape, method, shape.items, len(shape.factor_sizes))) ** 2)
    steps.append(10 * (shape.groups * shape.items) ** 2 * max(shape.categories, 5))
    if shape.gaps and not method.categorical:  # the saturated model's sandwich
        steps.append(16 * (variables * (variables + 1) / 2) ** 2)
    return max(steps)
