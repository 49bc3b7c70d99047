"""Whether a bias goes with the arm, the wave or both: Wald tests of the biased items, with the other items equal."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from mireport.battery.fits import Fits
from mireport.battery.restrictions import hold
from mireport.models.estimators import Estimator, covariance_at
from mireport.models.fitting import Solution
from mireport.models.indices import allow_for_design, chisq_p
from mireport.verdicts.codes import GoesWith
from mireport.verdicts.records import Verdicts
from mireport.verdicts.sources import goes_with


class Wald(NamedTuple):
    statistic: float
    df: int
    p: float


class BiasSource(NamedTuple):
    factor: int
    item: int | None  # None for all items outside the anchors, where the scale fails and no single item does
    arm: Wald  # the arms differ at some wave
    wave: Wald  # the waves differ in some arm
    interaction: Wald  # the waves differ differently in the arms
    interacts: bool
    goes_with: GoesWith


def bias_sources(fits: Fits, verdicts: Verdicts, alpha: float) -> Iterator[BiasSource]:
    for factor in range(len(fits.scale.factors) if fits.responses.crossing else 0):
        members, linking = fits.scale.members(factor), fits.linking(factor)
        flagged = [item for item in members if verdicts.items[item].invariant is False]
        unanchored = [item for item in members if item not in (fits.anchor_items or members)]
        free = flagged or (unanchored if verdicts.scales[factor].invariant is False else [])
        if not (free and linking) or len(free) == len(members):
            continue
        ladder = linking.ladder
        held = ladder.places([item for item in ladder.items if item not in free])
        with suppress(np.linalg.LinAlgError):
            (solution,) = ladder.fit([hold(ladder.objective.layout.configural, held, held)])
            tested: Sequence[int | None] = flagged if flagged else [None]
            for item in tested if solution.usable else ():
                arm, wave, both = _tests(linking.estimator, solution, ladder.places(free if item is None else [item]))
                if np.isfinite(arm.p + wave.p + both.p):
                    source = goes_with(arm.p < alpha, wave.p < alpha, both.p < alpha)
                    yield BiasSource(factor, item, arm, wave, both, bool(both.p < alpha), source)


def _tests(estimator: Estimator, solution: Solution, items: Sequence[int]) -> Iterator[Wald]:
    layout = solution.model.layout
    columns = layout.item_columns[list(items)]
    positions = layout.positions[:, columns[columns >= 0]]  # (cells, parameters)
    values = solution.theta.reshape(-1)[positions.ravel()]
    covariance = covariance_at(estimator, solution, positions.ravel())
    arms, waves = np.eye(layout.blocks), np.eye(layout.waves)
    of_arms, of_waves = np.diff(arms, axis=0), np.diff(waves, axis=0)
    for of_cells in (np.kron(of_arms, waves), np.kron(arms, of_waves), np.kron(of_arms, of_waves)):
        contrast = np.kron(of_cells, np.eye(positions.shape[1]))
        gaps = contrast @ values
        wald = gaps @ np.linalg.solve(contrast @ covariance @ contrast.T, gaps)
        statistic = float(allow_for_design(wald, len(gaps), estimator.design_df))
        yield Wald(statistic, len(gaps), float(chisq_p(statistic, len(gaps))))
