"""Which function makes which table."""

from collections.abc import Callable, Iterable

from mireport.analysis import Analysis
from mireport.results import Record
from mireport.tables import estimates, ladders

_MAKERS: list[tuple[str, Callable[[Analysis], Iterable[Record]]]] = [
    ("fits", ladders.fits),
    ("tests", ladders.tests),
    ("method_verdicts", ladders.method_verdicts),
    ("partial_fits", ladders.partial_fits),
    ("partial_tests", ladders.partial_tests),
    ("latent", estimates.latent),
    ("estimates", estimates.estimates),
]


def tabulate(analysis: Analysis, items: list[Record]) -> dict[str, list[Record]]:
    """One grouping's records, without the grouping's name."""
    tables: dict[str, list[Record]] = {"analyses": [{}]}
    for table, make in _MAKERS:
        tables.setdefault(table, []).extend(make(analysis))
    return tables
