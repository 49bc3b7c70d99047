"""The samples that calibrate a study: invariant ones, and ones with each of four violations."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mireport.battery.fits import Fits
from mireport.battery.ladder import Ladder
from mireport.battery.methods import METHODS, ORDERED_FULL_INFORMATION, usual_method
from mireport.battery.plan import Plan
from mireport.calibration.latent_responses import ResponseModel
from mireport.calibration.own_rows import OwnRows, Pool, pool_rows
from mireport.calibration.replicate import Draw
from mireport.sample.responses import Scale

BIASED_SHARE = 0.2
POWER_SHARE = 5  # null replications for each one of a violation


class Violation(NamedTuple):
    kind: str  # loadings or thresholds
    size: str
    amount: float

    def planted(self, pool: Pool, group: int, biased: np.ndarray) -> OwnRows:
        """`biased` marks the items."""
        drop, shift = (self.amount, 0.0) if self.kind == "loadings" else (0.0, self.amount)
        return pool.with_bias(group, np.flatnonzero(biased).tolist(), drop=drop, shift=shift)


VIOLATIONS = (
    Violation("loadings", "small", 0.1),
    Violation("loadings", "large", 0.2),
    Violation("thresholds", "small", 0.25),
    Violation("thresholds", "large", 0.5),
)


class Violated(NamedTuple):
    draws: dict[Violation, list[Draw]]
    biased: np.ndarray  # (replications of a violation, items)


@dataclass(frozen=True)
class Design:
    """A sample's key is its condition and its turn, so that fewer replications are the first of more."""

    pool: Pool

    def invariant(self, turn: int) -> Draw:
        return Draw(self.pool.invariant, (0, turn))

    @property
    def pilot(self) -> Draw:
        """One more invariant sample, which is not counted."""
        return Draw(self.pool.invariant, (1 + len(VIOLATIONS), 0))

    def violated(self, replications: int) -> Violated:
        """Those that go with this many invariant samples."""
        each, rows = replications // POWER_SHARE, self.pool.invariant
        focal_groups = len(rows.study.groups) - 1
        # The extra step after each round keeps a group from always meeting the same items.
        groups = [1 + (turn + turn // focal_groups) % focal_groups for turn in range(each)]
        unasked = [[own.item for own in rows.unasked if not own.groups[group]] for group in groups]
        biased = np.array([biased_items(rows.study.scale, turn, unasked[turn]) for turn in range(each)], bool)
        draws = {
            violation: [
                Draw(violation.planted(self.pool, group, items), (condition, turn))
                for turn, (group, items) in enumerate(zip(groups, biased, strict=True))
            ]
            for condition, violation in enumerate(VIOLATIONS if each else (), start=1)
        }
        return Violated(draws, biased)


def replications_in_all(replications: int) -> int:
    return replications + len(VIOLATIONS) * (replications // POWER_SHARE)


def simulated_plan(plan: Plan, methods: tuple[str, ...] | None) -> Plan:
    """The primary ladder is always calibrated. A graded model's MLR is left out unless it was asked for."""
    named = (plan.primary, *(methods or ()))
    chosen = plan.restricted(named if methods else (*named, "ccfa", "grm", "lor", *plan.item_methods))
    graded = {"grm", "grm-logit"} - set(named)
    return chosen.without_idle(graded).for_simulation()


def own_rows(fits: Fits) -> Pool | None:
    """None if the data give the model no start. Ordinal answers are taken as such whatever the primary method."""
    responses, primary = fits.responses, METHODS[fits.plan.primary]
    every_answer = primary.categorical and primary.full_information
    method, models = ORDERED_FULL_INFORMATION if every_answer else usual_method(responses.scale.ordinal), []
    for factor in fits.parts(method):
        if (ladder := fits.ladder(method, factor)) is None:
            return None
        theta = _invariant_estimates(ladder, responses.sizes)
        items = range(len(responses.scale.items)) if factor is None else responses.scale.members(factor)
        models.append((list(items), ResponseModel.of(ladder.objective.layout, theta, responses.sizes)))
    return pool_rows(responses, models)


def _invariant_estimates(ladder: Ladder, sizes: np.ndarray) -> np.ndarray:
    """Where items load on two factors, those of the metric model with the groups' locations averaged.

    The scalar model bends one factor toward a biased item, and odds from that factor would keep the bias.
    """
    layout, models = ladder.objective.layout, ladder.method.models
    model = models[models.index("scalar") - 1] if layout.scale.cross_loadings else ladder.method.means_model
    if not ladder.solution(model).usable:
        return ladder.start
    theta, columns = ladder.solution(model).theta.copy(), layout.columns(layout.location)
    if layout.scale.cross_loadings:
        locations, people = layout.by_group(theta, layout.location), layout.exists[:, columns] * sizes[:, None]
        theta.reshape(-1)[layout.positions[:, columns]] = np.average(locations, axis=0, weights=people)
    return theta


def biased_items(scale: Scale, turn: int, unasked: Sequence[int] = ()) -> np.ndarray:
    """A fifth of each factor's items, at least one, moving on by one item each turn among those that were asked."""
    biased = np.zeros(len(scale.items), bool)
    for factor in range(len(scale.factors)):
        members = np.setdiff1d(scale.members(factor), np.array(unasked, int))
        count = max(1, round(BIASED_SHARE * len(scale.members(factor))))
        biased[members[(turn + np.arange(count) * len(members) // count) % len(members)]] = True
    return biased
