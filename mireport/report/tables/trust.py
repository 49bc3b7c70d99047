"""Methods side by side, and each criterion's error rates."""

from functools import partial

from markupsafe import Markup

from mireport.report import apa, names
from mireport.report.grouping import Grouping
from mireport.report.rows import distinct
from mireport.report.tables.table import (
    METHOD,
    Column,
    Table,
    by_factor,
    figure,
    initials,
    item_hypotheses,
    method_name,
    tabulate,
    words,
)
from mireport.results import Row

_FPR = Markup("False positives [95%&nbsp;CI]")


def methods(g: Grouping) -> Table:
    """One row per method: whether it suits, and what its tests of the scale reject."""
    return tabulate(
        g.rows("methods"),
        [
            Column("Method", lambda row: _method(g, row["method"]), text=True),
            Column("Steps rejected", lambda row: _rejected(g, row["method"]) if row["ran"] else "Not run", text=True),
            words("For these data", "suitability", names.SUITABILITY.get),
            words("Why", "reason"),
        ],
    )


def _method(g: Grouping, method: str) -> str:
    long, short = names.METHODS[method], names.SHORT_METHODS[method]
    return (long if long.startswith(short) else f"{short}: {long}") + " (primary)" * (method == g.method)


def _rejected(g: Grouping, method: str) -> str | None:
    """By the difference test on nominal p values, or for a method without a ladder by its item tests."""
    rows = [row for row in g.rows("method_verdicts", method=method) if row["criterion"] in ("chisq", "lrt")]
    rows = rows or g.rows("method_verdicts", method=method, criterion="any_item")

    def steps(estimator: str) -> str:
        own = [row for row in rows if row["estimator"] == estimator]
        rejected = distinct((row for row in own if row["rejected"] and row["hypothesis"] != "both"), "hypothesis")
        text = ", ".join(rejected) or ("both together" if any(row["rejected"] for row in own) else "none")
        return text + " (a fit failed)" * any(row["rejected"] is None for row in own)

    found = {estimator: steps(estimator) for estimator in distinct(rows, "estimator")}
    if len(set(found.values())) == 1:
        return apa.capital(found.popitem()[1])
    return "; ".join(f"{estimator}: {text}" for estimator, text in found.items())


def criteria(g: Grouping) -> Table:
    """What every scale-level criterion of every method says, on nominal values."""
    rows = g.rows("method_verdicts")
    lines = {(row["method"], row["estimator"], row["factor"]): row for row in rows}

    def column(criterion: str) -> Column:
        def cell(line: Row) -> str | None:
            where = {field: line[field] for field in ("method", "estimator", "factor")}
            return initials(g.rows("method_verdicts", criterion=criterion, **where), "rejected")

        return Column(names.CRITERIA[criterion], cell, text=True)

    return tabulate(lines.values(), [METHOD, *map(column, distinct(rows, "criterion"))], by_factor(g))


def primary_rates(g: Grouping) -> Table:
    """The primary ladder's criteria and the whole rule."""
    steps = [row for row in g.rows("calibration", level="scale", method=g.method) if g.is_primary(row)]
    order = distinct(steps, "hypothesis")
    rows = sorted(steps, key=lambda row: (order.index(row["hypothesis"]), row["estimator"] != g.estimator))
    rows += g.rows("calibration", level="verdict") + g.rows("calibration", level="partial", criterion="search")
    return tabulate(rows, [Column("Test", partial(_what, g), text=True), *_rate_columns()], by_factor(g))


def other_rates(g: Grouping) -> Table:
    rows = [row for row in g.rows("calibration", level="scale") if not g.is_primary(row)]
    return tabulate(rows, [METHOD, Column("Test", partial(_what, g), text=True), *_rate_columns()], by_factor(g))


def item_rates(g: Grouping) -> Table:
    """A row per method, baseline and criterion; a cell has the rates of one hypothesis."""
    rows = g.rows("calibration", level="any_item") + g.rows("calibration", level="item")
    fields = ("factor", "method", "estimator", "baseline", "criterion")
    lines = {tuple(row[field] for field in fields): {field: row[field] for field in fields} for row in rows}

    def column(hypothesis: str) -> Column:
        def cell(line: Row) -> str | None:
            each, family = (
                g.row("calibration", level=level, hypothesis=hypothesis, **line) for level in ("item", "any_item")
            )
            if not (shown := each or family):
                return None
            rates = [
                _rate(each),
                _rate(family),
                "/".join(apa.bounded(shown[size]) or "—" for size in ("power_small", "power_large")),
            ]
            return "; ".join(rate or "—" for rate in rates) + "†" * (shown["reliable"] is False)

        return Column(apa.capital(hypothesis), cell)

    return tabulate(
        lines.values(),
        [
            Column(
                "Test",
                lambda row: f"{method_name(row)}: {names.CRITERIA[row['criterion']]}, {row['baseline']}",
                True,
            ),
            *map(column, item_hypotheses(rows)),
        ],
        by_factor(g),
    )


def _rate(row: Row | None) -> str:
    return apa.bounded(row["fpr"], 3) if row else ""


def _what(g: Grouping, row: Row) -> str:
    if row["level"] == "scale":
        hypothesis = names.HYPOTHESES.get(row["hypothesis"]) or row["hypothesis"]
        customary = g.is_primary(row) and row["estimator"] != g.estimator and row["criterion"] == "chisq"
        return f"{apa.capital(hypothesis)}: {names.CRITERIA[row['criterion']]}" + f" ({row['estimator']})" * customary
    what = (
        "Partial search" if row["level"] == "partial" else "Any item flagged" if row["baseline"] else "Scale rejected"
    )
    return f"{what}: {'loadings' if row['hypothesis'] == 'loadings' else f'{g.location}s'}"


def _rate_columns() -> list[Column]:
    return [
        Column(_FPR, lambda row: apa.with_interval(row["fpr"], row["fpr_low"], row["fpr_high"], apa.index)),
        Column(
            "Cutoff",
            lambda row: (
                apa.p_value(row["cutoff"]) if row["criterion"] in ("chisq", "lrt") else apa.index(row["cutoff"])
            ),
        ),
        figure("Small", "power_small", apa.bounded, under="Power"),
        figure("Large", "power_large", apa.bounded, under="Power"),
        Column("Failed", lambda row: apa.whole(row["failed"]) if row["failed"] else None),
        words("Reading", "reading", apa.capital),
    ]


def findings(g: Grouping) -> Table:
    """Koziol and Bovaird's false-positive rates for the shapes that these items have."""
    rows = g.rows("findings", source="koziol")
    lines = {(row["topic"], row["criterion"]): row for row in rows}

    def column(method: str, estimator: str) -> Column:
        def cell(line: Row) -> str | None:
            row = g.row(
                "findings", topic=line["topic"], criterion=line["criterion"], method=method, estimator=estimator
            )
            return f"{apa.bounded(row['rate_low'])}–{apa.bounded(row['rate_high'])}" if row else None

        return Column(estimator, cell, under=names.SHORT_METHODS[method])

    pairs = dict.fromkeys((row["method"], row["estimator"]) for row in rows)
    return tabulate(
        lines.values(),
        [
            words("Shape", "topic", names.SHAPES.get),
            words("Test", "criterion", apa.capital),
            *(column(*pair) for pair in pairs),
        ],
    )
