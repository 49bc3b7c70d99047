"""Which function makes which table."""

from collections.abc import Callable, Iterable

from mireport.analysis import Analysis
from mireport.results import Record
from mireport.tables import (
    alignment,
    base,
    calibration,
    checks,
    comparable,
    differences,
    dropout,
    effects,
    estimates,
    findings,
    ladders,
    notices,
    recommendations,
    suitability,
    verdicts,
)

_MAKERS: list[tuple[str, Callable[[Analysis], Iterable[Record]]]] = [
    ("fits", ladders.fits),
    ("tests", ladders.tests),
    ("method_verdicts", ladders.method_verdicts),
    ("partial_fits", ladders.partial_fits),
    ("partial_tests", ladders.partial_tests),
    ("latent", estimates.latent),
    ("estimates", estimates.estimates),
    ("analyses", verdicts.analyses),
    ("verdicts", verdicts.verdicts),
    ("releases", verdicts.releases),
    ("anchors", checks.anchors),
    ("modifications", checks.modifications),
    ("misfit", checks.misfit),
    ("calibration", calibration.calibration),
    ("notices", notices.notices),
    ("group_fits", base.group_fits),
    ("reliability", base.reliability),
    ("residuals", base.residuals),
    ("notices", base.notices),
    ("effects", effects.effects),
    ("curves", effects.curves),
    ("contrasts", effects.contrasts),
    ("differences", differences.differences),
    ("dropout", dropout.dropout),
    ("differences", dropout.full_information),
    ("notices", dropout.notices),
    ("latent", alignment.latent),
    ("alignment", alignment.alignment),
    ("alignment_cells", alignment.alignment_cells),
    ("notices", alignment.notices),
    ("comparable", comparable.comparable),
]


def tabulate(analysis: Analysis, items: list[Record]) -> dict[str, list[Record]]:
    """One grouping's records, without the grouping's name."""
    tables: dict[str, list[Record]] = {}
    for table, make in _MAKERS:
        tables.setdefault(table, []).extend(make(analysis))
    tables["recommendations"] = list(recommendations.recommendations(analysis, tables["calibration"]))
    tables["methods"] = list(suitability.methods(analysis, items))
    tables["findings"] = list(findings.findings(analysis, items))
    return tables
