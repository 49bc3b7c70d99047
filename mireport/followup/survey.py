"""What the survey design costs each group in precision."""

from typing import NamedTuple

import numpy as np

from mireport.followup.scores import mean_answers
from mireport.followup.weighted import WeightedScores, df_of
from mireport.sample.responses import Responses


class DesignEffect(NamedTuple):
    """Of one group's mean score on one factor."""

    factor: int
    group: int
    people: int
    clusters: int | None
    strata: int | None
    df: float
    largest_weight: float  # over the mean weight
    of_weights: float  # the design effect of unequal weights alone
    whole: float


def design_effects(responses: Responses) -> list[DesignEffect]:
    found = []
    for factor, group in np.ndindex(len(responses.scale.factors), len(responses.designs)):
        scores = WeightedScores.of(mean_answers(responses, factor, group), responses.people[group])
        if len(scores) > 1 and (design := scores.people.design):
            clusters, strata = (
                None if own is None else len(np.unique(own)) for own in (design.cluster, design.stratum)
            )
            weights = scores.people.weights
            costs = weights.max(), float(np.mean(weights**2)), scores.design_effect
            found.append(DesignEffect(factor, group, len(scores), clusters, strata, df_of([scores]), *costs))
    return found
