"""Tables about the whole study."""

from collections.abc import Sequence

from markupsafe import Markup

from mireport.report import apa, names
from mireport.report.factor import Factor
from mireport.report.grouping import Grouping
from mireport.report.tables.table import Column, Table, tabulate, words
from mireport.results import StoredResults


def verdicts(groupings: Sequence[Grouping]) -> Table:
    difference = Column(Markup("Latent <i>d</i> [95%&nbsp;CI]"), _difference), Column("Of", _direction, text=True)
    answers: tuple[Column, ...]
    if groupings[0].concluded:
        answers = Column("Finding", _finding, text=True), *difference, _LEVEL, _FLAGGED
    else:
        answers = _LEVEL, Column("Compare means", _means, text=True), _FLAGGED, *difference
    return tabulate(
        [factor.change if g.trial else factor for g in groupings for factor in g.factors],
        [
            Column("Compared by", lambda f: f.grouping.title, text=True) if len(groupings) > 1 else None,
            Column("Factor", lambda f: f.name, text=True),
            *answers,
        ],
    )


def exact_tests(groupings: Sequence[Grouping]) -> Table:
    def rate(head: str, field: str) -> Column:
        """Of the whole rule, where enough samples give it. Power is the lower of that for loadings and locations."""

        def cell(factor: Factor) -> str | None:
            rates = [row[field] for row in factor.verdict_rates() if row["reliable"] and row[field] is not None]
            return apa.percent(min(rates)) if rates and factor.grouping.analysis["calibration_decides"] else None

        return Column(head, cell)

    return tabulate(
        [factor for g in groupings for factor in g.factors],
        [
            Column("By", lambda f: f.grouping.title, text=True) if len(groupings) > 1 else None,
            Column("Factor", lambda f: f.name, text=True) if len(groupings[0].factors) > 1 else None,
            _LEVEL,
            Column("Why", lambda f: apa.statistics(f.reason), text=True),
            _FLAGGED,
            rate("False-alarm rate", "fpr"),
            rate("Power for a large bias", "power_large"),
        ],
    )


def _finding(factor: Factor) -> str:
    conclusions = factor.conclusions
    if len(factor.grouping.focal) > 1 and conclusions.compared:
        subject = "Arms that changed differently" if factor.grouping.unit == "arm" else "Pairs that differ"
        return f"{subject}: {len(conclusions.differing)} of {len(conclusions.compared)}"
    return names.FINDINGS[conclusions.rows[0]["finding"]]


def _level(factor: Factor) -> str:
    return "Undecided" if factor.invariant is None else apa.capital(factor.level or "none")


def _means(factor: Factor) -> str:
    return "With the partial model" if factor.outcome == "partial" else names.YES_NO[factor.compare_means]


def _flagged(factor: Factor) -> str:
    if factor.lower:
        return "See its factors"
    flagged, undecided = factor.items_judged(False), factor.items_judged(None)
    if not flagged and not factor.items_judged(True):
        return "Undecided"
    return (
        "; ".join(filter(None, [", ".join(flagged), f"{len(undecided)} undecided" * bool(undecided)])) or "None found"
    )


_LEVEL, _FLAGGED = Column("Level reached", _level, text=True), Column("Items that differ", _flagged, text=True)


def _difference(factor: Factor) -> str | None:
    if len(factor.grouping.focal) > 1:
        return None
    if factor.conclusions:
        row = factor.conclusions.rows[0]
        return apa.with_interval(row["d"], row["low"], row["high"], apa.limit)
    return next((apa.with_interval(row["d"], row["d_low"], row["d_high"]) for row in factor.differences), None)


def _direction(factor: Factor) -> str | None:
    g = factor.grouping
    of_change = "Change in " * (g.unit == "arm")
    return _difference(factor) and f"{of_change}{g.called(g.focal[0])} minus {g.called(g.reference)}"


def departures(results: StoredResults) -> Table:
    return tabulate(
        results.tables["departures"],
        [
            words("Setting", "key"),
            Column("Shared criteria", lambda row: str(row["lab"]), text=True),
            Column("This study", lambda row: str(row["study"]), text=True),
        ],
    )
