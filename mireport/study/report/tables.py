"""A study's conditions and rates as tables."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby

from mireport.battery.methods import METHODS
from mireport.calibration.rates import Rate
from mireport.report import apa
from mireport.report.tables.table import Column, Table, tabulate
from mireport.study.conditions import Condition
from mireport.study.rates import (
    ANY_ITEM_VERDICT,
    CONVERGENCE,
    FALSE_POSITIVE,
    ITEM_VERDICT,
    SCALE_VERDICT,
    TRUE_POSITIVE,
    Check,
)
from mireport.study.report import labels
from mireport.study.results import StudyResults
from mireport.study.sample_size import Need, reliable

MOST_IN_DETAIL = 48  # conditions; more would run to dozens of pages
_MOST_COLUMNS = 8


def rate(found: Rate | None, interval: bool = False) -> str:
    if found is None:
        return ""
    if not found.usable:
        return "failed"
    text = apa.with_interval(found.rate, found.low, found.high, apa.index) if interval else apa.index(found.rate)
    return text + "†" * (not reliable(found))


def conditions(results: StudyResults) -> Table:
    columns = [Column(factor, labels.FACTORS[factor], text=True) for factor in labels.varying(results.rates)]
    return tabulate(results.rates if columns else (), [_number(results), *columns])


def needs(results: StudyResults, found: Sequence[Need]) -> Table:
    factors = labels.varying(need.condition for need in found)
    return tabulate(
        found,
        [
            Column("Verdict", lambda need: labels.VERDICTS[need.check], text=True),
            Column("Groups", lambda need: "over " * (not need.reached) + labels.sizes(need.condition.sizes)),
            Column("Power [95% CI]", lambda need: rate(need.power, interval=True)),
            Column("False positives", lambda need: rate(need.false_positives)),
            Column("Interpolated", lambda need: need.estimate and labels.sizes(need.estimate)),
        ],
        lambda need: labels.design(need.condition, factors),
    )


def verdicts(results: StudyResults) -> Table:
    def column(head: str, check: Check, outcome: str, under: str) -> Column:
        return Column(head, lambda own: rate(results.rates[own].get((check, outcome)), interval=True), under=under)

    return tabulate(
        results.rates,
        [
            _number(results),
            Column("Groups", labels.FACTORS["Groups"]),
            column("Without DIF", SCALE_VERDICT, FALSE_POSITIVE, "Scale found non-invariant"),
            column("With DIF", SCALE_VERDICT, TRUE_POSITIVE, "Scale found non-invariant"),
            column("Any clean item", ANY_ITEM_VERDICT, FALSE_POSITIVE, "Items found biased"),
            column("A given biased item", ITEM_VERDICT, TRUE_POSITIVE, "Items found biased"),
        ],
    )


def failures(results: StudyResults) -> Table:
    """A row for each test that ever failed."""
    by_check: dict[Check, dict[Condition, Rate]] = defaultdict(dict)
    for condition, rates in results.rates.items():
        for (check, outcome), found in rates.items():
            if outcome == CONVERGENCE and check.method and found.rate < 1:
                by_check[check][condition] = found

    def worst(check: Check) -> Condition:
        return min(by_check[check], key=lambda condition: by_check[check][condition].rate)

    return tabulate(
        by_check,
        [
            Column("Test", labels.test, text=True),
            Column("Failed samples", lambda check: apa.whole(sum(map(failed_samples, by_check[check].values())))),
            Column("Convergence [95% CI]", lambda check: rate(by_check[check][worst(check)], True), under="Lowest"),
            Column("Condition", lambda check: str(results.numbers[worst(check)]), under="Lowest"),
        ],
        labels.method,
    )


def failed_samples(convergence: Rate) -> int:
    return round((1 - convergence.rate) * convergence.usable)


def details(results: StudyResults, level: str) -> Iterator[tuple[str, Table]]:
    """Per hypothesis, a row for each condition and outcome and a column for each criterion; with its title."""
    for question, checks in by_question(results, level).items():
        parts: list[list[Check]] = [[]]
        for _, own in groupby(checks, labels.method):
            together = list(own)
            if len(parts[-1]) + len(together) > _MOST_COLUMNS:
                parts.append([])
            parts[-1] += together
        for place, part in enumerate(parts):
            yield question + " (Continued)" * (place > 0), _by_condition(results, part)


def by_question(results: StudyResults, level: str) -> dict[str, list[Check]]:
    """Each method's checks stand together, in its ladder's order, though the first conditions may lack some."""
    found = dict.fromkeys(check for rates in results.rates.values() for check, _ in rates)
    checks = [check for check in found if check.level == level and check.criterion]
    methods = list(dict.fromkeys(map(labels.method, checks)))
    if level == "fit":
        checks = [check for check in checks if METHODS[check.method or ""].has_own_fit(check.estimator or "")]
        checks.sort(key=lambda check: METHODS[check.method or ""].models.index(check.hypothesis or ""))
    questions: dict[str, list[Check]] = {labels.question(check): [] for check in checks}
    for check in sorted(checks, key=lambda check: methods.index(labels.method(check))):
        questions[labels.question(check)].append(check)
    return questions


def _by_condition(results: StudyResults, checks: Sequence[Check]) -> Table:
    def column(check: Check) -> Column:
        def cell(row: tuple[Condition, str]) -> str:
            return rate(results.rates[row[0]].get((check, row[1])))

        return Column(labels.criterion(check), cell, under=labels.method(check))

    rows = [
        (condition, outcome)
        for outcome in labels.OUTCOMES
        for condition, rates in results.rates.items()
        if any((check, outcome) in rates for check in checks)
    ]
    first = [
        Column("No.", lambda row: str(results.numbers[row[0]])),
        Column("Groups", lambda row: labels.sizes(row[0].sizes)),
    ]
    return tabulate(rows, [*first, *map(column, checks)], lambda row: labels.OUTCOMES[row[1]])


def _number(results: StudyResults) -> Column:
    return Column("No.", lambda condition: str(results.numbers[condition]))
