"""All of one grouping's records. A record's type says which table it goes into."""

from collections.abc import Callable, Iterable, Iterator, Set

from mireport.analysis import Analysis
from mireport.results.records.base import TableRecord
from mireport.tables import (
    alignment,
    base,
    calibration,
    checks,
    conclusions,
    effects,
    estimates,
    ladders,
    study,
    survey,
    trial,
    verdicts,
)

_MAPPERS: list[Callable[[Analysis], Iterable[TableRecord]]] = [
    study.guides,
    study.notices,
    survey.survey,
    ladders.fits,
    ladders.tests,
    ladders.method_verdicts,
    ladders.partial_fits,
    ladders.partial_tests,
    estimates.latent,
    estimates.estimates,
    conclusions.conclusions,
    conclusions.implied,
    conclusions.ranking,
    conclusions.rival_anchors,
    conclusions.cutoffs,
    conclusions.conclusion_rates,
    verdicts.verdicts,
    verdicts.releases,
    checks.anchors,
    checks.modifications,
    checks.misfit,
    calibration.calibration,
    calibration.recommendations,
    base.group_fits,
    base.reliability,
    base.residuals,
    effects.effects,
    effects.curves,
    effects.contrasts,
    effects.differences,
    effects.dropout,
    trial.bias_sources,
    alignment.latent,
    alignment.alignment,
    alignment.alignment_cells,
    alignment.comparable,
]


def tabulate(analysis: Analysis, shapes: Set[str], rows_read: int, fingerprint: str) -> Iterator[TableRecord]:
    """`shapes` are those that the items' answers have."""
    yield study.settings(analysis, rows_read, fingerprint)
    yield from study.methods(analysis, shapes)
    yield from study.findings(analysis, shapes)
    for mapper in _MAPPERS:
        yield from mapper(analysis)
