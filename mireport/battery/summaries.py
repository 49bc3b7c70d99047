"""One data set's costly summaries and starting values, made once for all the methods."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from mireport.battery.pilots import Pilots
from mireport.models.normal.likelihood import Block
from mireport.models.parameters import GRADED_KINDS, LINEAR_KINDS, Layout
from mireport.models.polychoric import Polychorics
from mireport.models.precision import Precision
from mireport.models.start import Start, rough_start
from mireport.sample.responses import Responses, Scale


@dataclass(frozen=True)
class Summaries:
    """With the settings that objectives depend on."""

    responses: Responses
    precision: Precision
    censoring: str
    lor_score: str
    pilots: Pilots = field(default_factory=dict)

    def of_scale(self, scale: Scale) -> "Summaries":
        """For another loading pattern of the same items, which needs only new starts."""
        other = replace(self, responses=replace(self.responses, scale=scale))
        vars(other).update({name: made for name, made in vars(self).items() if name in ("polychorics", "moments")})
        return other

    @cached_property
    def polychorics(self) -> Polychorics:
        categories = self.responses.categories
        if categories.counts.min() < 2:
            raise np.linalg.LinAlgError("an item is left with one category")
        blocks = self.responses.side_by_side(self.responses.coded_people)
        return Polychorics(blocks, np.tile(categories.counts, self.responses.waves), self.precision)

    @cached_property
    def moments(self) -> list[Block]:
        return [Block(people) for people in self.responses.block_people]

    @cached_property
    def ordinal_start(self) -> Start:
        statistics, layout = self.polychorics, Layout.of(self.responses, GRADED_KINDS)
        return rough_start(layout, statistics.matrices, statistics.thresholds, self.responses.sizes)

    @cached_property
    def linear_start(self) -> Start:
        covariances = np.array([block.pairwise for block in self.moments])
        means = np.array([block.means for block in self.moments])
        return rough_start(Layout.of(self.responses, LINEAR_KINDS), covariances, means, self.responses.sizes)
