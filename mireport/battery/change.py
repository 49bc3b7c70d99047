"""The difference in change: how much more an arm changed than the reference arm, from the first wave to the last."""

import numpy as np

from mireport.battery.implied import Contrasts
from mireport.sample.responses import Responses


def is_trial(responses: Responses) -> bool:
    return responses.crossing is not None and not responses.partners


def change_contrasts(responses: Responses) -> Contrasts:
    """One for each focal arm. The unit is the SD at the first wave, pooled over all arms."""
    arms, waves = responses.arms, responses.waves
    firsts, focal = np.arange(arms) * waves, np.arange(1, arms)
    cells = np.array([[*firsts, waves - 1, firsts[arm] + waves - 1] for arm in focal])
    weights = np.zeros(cells.shape)
    weights[:, 0], weights[focal - 1, focal], weights[:, -2:] = 1, -1, (-1, 1)
    people = np.append(responses.sizes[firsts], [0, 0])
    return Contrasts(cells, weights, np.tile(people / people.sum(), (len(focal), 1)))


def arm_changes(responses: Responses) -> Contrasts:
    """Each arm's own change, the reference arm's first, in the same unit."""
    arms, firsts = responses.arms, np.arange(responses.arms) * responses.waves
    people = np.append(responses.sizes[firsts], 0)
    cells = np.column_stack([np.tile(firsts, (arms, 1)), firsts + responses.waves - 1])
    return Contrasts(cells, np.column_stack([-np.eye(arms), np.ones(arms)]), np.tile(people / people.sum(), (arms, 1)))


def leading_contrasts(responses: Responses) -> Contrasts:
    """Those that the report leads with."""
    return change_contrasts(responses) if is_trial(responses) else Contrasts.with_reference(responses.sizes)
