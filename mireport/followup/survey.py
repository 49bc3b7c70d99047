"""What the survey design costs in precision."""

from typing import NamedTuple

import numpy as np

from mireport.followup.scores import mean_answers
from mireport.followup.weighted import WeightedScores, df_of
from mireport.sample.people import People, variance_df
from mireport.sample.responses import Responses


class DesignEffect(NamedTuple):
    """Of the mean score on one factor."""

    factor: int
    group: int | None  # None for all groups together, at the first wave if there are several
    people: int
    clusters: int | None
    strata: int | None
    df: float  # for all groups, that of the tests which compare them
    largest_weight: float  # over the mean weight
    of_weights: float  # the design effect of unequal weights alone
    whole: float


def design_effects(responses: Responses) -> list[DesignEffect]:
    if not responses.designs:
        return []
    blocks, found = responses.people[:: responses.waves], []
    everyone = Responses.of_people(responses.scale, ("",), [People.together(blocks)], False)
    for factor in sorted(set(responses.scale.factor_of)):
        for group in (*range(len(responses.groups)), None):
            sample, place = (everyone, 0) if group is None else (responses, group)
            scores = WeightedScores.of(mean_answers(sample, factor, place), sample.people[place])
            if len(scores) > 1 and (design := scores.people.design):
                units = (None if own is None else len(np.unique(own)) for own in (design.cluster, design.stratum))
                df = min(variance_df(blocks), len(scores) - 1) if group is None else df_of([scores])
                clusters, strata = units
                costs = scores.people.weights.max(), float(np.mean(scores.people.weights**2)), scores.design_effect
                found.append(DesignEffect(factor, group, len(scores), clusters, strata, df, *costs))
    return found
