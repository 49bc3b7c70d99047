"""The table `differences`."""

from collections.abc import Iterator

from mireport.analysis import Analysis
from mireport.battery.latent import latent_differences
from mireport.battery.methods import METHODS
from mireport.battery.scores import Difference, observed_differences
from mireport.models.estimators import Estimator
from mireport.models.fitting import Solution
from mireport.results import Record


def differences(analysis: Analysis) -> Iterator[Record]:
    responses, plan = analysis.responses, analysis.choice.plan
    # Beside a partial model the scalar one is of the same method, so that only the releases set them apart.
    name = plan.structural if analysis.partial else plan.primary
    method = METHODS[name]
    for factor in range(len(responses.scale.factors)):
        yield from _records(analysis, factor, "observed", observed_differences(responses, factor))
        if ladder := analysis.fits.ladder(name, None if method.joint else factor):
            scalar = ladder.solutions[method.models.index("scalar")]
            yield from latent_records(analysis, factor, "scalar", ladder.estimator(method.deciding), scalar)
        if analysis.partial and analysis.estimator:
            yield from latent_records(analysis, factor, "partial", analysis.estimator, analysis.partial)


def latent_records(
    analysis: Analysis, factor: int, basis: str, estimator: Estimator, solution: Solution
) -> Iterator[Record]:
    if solution.converged:
        place = solution.model.layout.scale.factors.index(analysis.responses.scale.factors[factor])
        found = latent_differences(estimator, solution, place, analysis.responses.sizes)
        yield from _records(analysis, factor, basis, found)


def _records(analysis: Analysis, factor: int, basis: str, found: list[Difference]) -> Iterator[Record]:
    for group, difference in zip(analysis.responses.groups[1:], found, strict=True):
        yield {
            "factor": analysis.responses.scale.factors[factor],
            "group": group,
            "basis": basis,
        } | difference._asdict()
