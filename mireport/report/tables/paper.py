"""The tables that a paper would carry. Each covers all groupings."""

from collections.abc import Callable, Sequence
from operator import itemgetter

from markupsafe import Markup

from mireport.report import apa, names
from mireport.report.grouping import Grouping
from mireport.report.ladder import Rung
from mireport.report.tables.ladder import DECISION, RUNG, fit_columns, of_fit, of_test, rung_section, step_columns
from mireport.report.tables.table import (
    D_MACS,
    F_MACS,
    Column,
    Table,
    by_factor,
    figure,
    group_column,
    stacked,
    tabulate,
)
from mireport.results import Row

_MOST_FACTORS_ABREAST = 3
_MOST_GROUPS_ABREAST = 6
_IN_FIT = ("cfi", "rmsea", "srmr", "loglik", "n_parameters", "problem")
_IN_STEP = ("p", "p_calibrated", "delta_cfi", "delta_rmsea")


def _of_each(groupings: Sequence[Grouping], make: Callable[[Grouping], Table]) -> Table:
    return stacked({None if g.alone else f"By {g.title}": make(g) for g in groupings})


def sample(groupings: Sequence[Grouping]) -> Table:
    return _of_each(groupings, _sample)


def _sample(g: Grouping) -> Table:
    def total(factor: str | None, under: str = "") -> list[Column]:
        def column(head: str, field: str, style: apa.Style) -> Column:
            def cell(row: Row) -> str:
                return style(g.value("reliability", field, factor=factor or row["factor"], group=row["group"]))

            return Column(head, cell, under=under)

        return [
            column(Markup("<i>M</i>"), "total_mean", g.points),
            column(Markup("<i>SD</i>"), "total_sd", g.points),
            column("α", "alpha", apa.bounded),
            column("ω", "omega", apa.bounded),
            column(Markup("ω<sub>H</sub>"), "omega_hierarchical", apa.bounded),
            column("ECV", "ecv", apa.bounded),
        ]

    people = [group_column(g), figure(Markup("<i>n</i>"), "n", apa.whole)]
    factors = [factor.name for factor in g.factors]
    if len(factors) > _MOST_FACTORS_ABREAST:
        lines = [row | {"factor": factor} for factor in factors for row in g.in_order(g.rows("samples"))]
        return tabulate(lines, [*people, *total(None)], by_factor(g))
    totals = (column for factor in factors for column in total(factor, factor * (len(factors) > 1)))
    return tabulate(g.in_order(g.rows("samples")), [*people, *totals])


def fit(groupings: Sequence[Grouping]) -> Table:
    return _of_each(groupings, _fit)


def _fit(g: Grouping) -> Table:
    def with_df(head: str, field: str) -> Column:
        return Column(
            Markup("{}&nbsp;(<i>df</i>)").format(head),
            lambda row: None if row[field] is None else f"{apa.number(row[field])} ({apa.degrees(row['df'])})",
        )

    def model(rung: Rung) -> str | None:
        other = rung.partial and g.partial_ladder != g.primary
        return f"{RUNG.cell(rung)}" + f" ({names.SHORT_METHODS[g.partial_ladder['method']]})" * other

    fits = [with_df("χ²", "chisq"), *itemgetter(*_IN_FIT)(fit_columns(g, judged=True))]
    steps = [with_df("Δχ²", "statistic"), *itemgetter(*_IN_STEP)(step_columns(g))]
    columns = [Column("Model", model, text=True), *map(of_fit, fits), *map(of_test, [*steps, DECISION])]
    return tabulate(g.ladder.rungs, columns, rung_section(g))


def loadings(groupings: Sequence[Grouping]) -> Table:
    """The configural model's standardised loadings and factor correlations, beside what was found for each item."""
    abreast = sum(len(g.groups) for g in groupings) <= _MOST_GROUPS_ABREAST
    values = {g.name: _standardised(g) for g in groupings}
    homes = [(row["factor"], row["item"]) for g in groupings for row in g.rows("items")]
    lines = dict.fromkeys([*homes, *(line for own in values.values() for line in own)])
    several = len({section for section, _ in lines}) > 1

    def columns(g: Grouping) -> list[Column]:
        def loading(head: str, pick: Callable[[dict[str, float]], float | None]) -> Column:
            def cell(line: tuple[str, str]) -> str:
                return apa.bounded(pick(values[g.name][line])) if line in values[g.name] else ""

            return Column(head, cell, under="Loading" if g.alone else f"By {g.title}")

        def of_item(head: str, cell: Callable[[str], str | None], text: bool = False) -> Column:
            def at_home(line: tuple[str, str]) -> str | None:
                return cell(line[1]) if g.row("items", factor=line[0], item=line[1]) else None

            return Column(head, at_home, text, under="" if g.alone else f"By {g.title}")

        def in_group(group: str) -> Column:
            return loading(group, lambda by_group: by_group.get(group))

        ends = [loading("Lowest", lambda own: min(own.values())), loading("Highest", lambda own: max(own.values()))]
        head, field = (D_MACS, "dmacs") if len(g.focal) == 1 else (F_MACS, "fmacs")
        return [
            *(map(in_group, g.listed) if abreast else ends),
            of_item(head, lambda item: g.dmacs(g.value("effects", field, item=item))),
            of_item("Bias", lambda item: names.ITEM_VERDICTS[g.value("verdicts", "invariant", item=item)], True),
        ]

    def wording(line: tuple[str, str]) -> str | None:
        text = groupings[0].value("items", "wording", item=line[1])
        return text if text != line[1] and len(groupings) == 1 else None

    return tabulate(
        lines,
        [
            Column("Item", lambda line: line[1], text=True),
            Column("Wording", wording, text=True),
            *(column for g in groupings for column in columns(g)),
        ],
        lambda line: line[0] if several else None,
    )


def _standardised(g: Grouping) -> dict[tuple[str, str], dict[str, float]]:
    """By the table's section and row, then by group. Correlations between waves are left to the appendix."""
    found: dict[tuple[str, str], dict[str, float]] = {}
    factors = {row["factor"] for row in g.rows("estimates")}
    for parameter in ("loading", "second_order_loading", "factor_covariance"):
        for row in g.rows("estimates", model="configural", parameter=parameter, **g.primary):
            line = row["factor"], row["item"] or row["other"]
            if parameter == "factor_covariance":
                line = "Factor correlations", f"{row['factor']} with {row['other']}"
            if row["standardised"] is not None and (row["item"] or row["other"] in factors):
                found.setdefault(line, {})[row["group"] or g.reference] = row["standardised"]
    return found


def ranks(g: Grouping) -> Table:
    """All factors abreast, in the order of the first."""

    def columns(factor: str) -> list[Column]:
        def column(head: str, cell: Callable[[Row], str]) -> Column:
            def of_group(line: Row) -> str | None:
                row = g.row("ranks", factor=factor, group=line["group"])
                return cell(row) if row else None

            return Column(head, of_group, under=factor * (len(g.factors) > 1))

        return [
            column(Markup("Mean <i>d</i>"), lambda row: apa.number(row["mean"])),
            column("Rank", lambda row: "–".join(map(str, dict.fromkeys((row["best"], row["worst"]))))),
        ]

    lines = {row["group"]: row for row in g.rows("ranks") if g.many and not g.trial}
    ranked = (column for factor in g.factors for column in columns(factor.name))
    return tabulate(lines.values(), [group_column(g), *ranked])
