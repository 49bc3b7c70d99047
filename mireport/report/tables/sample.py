"""The people, the items and the base model."""

from markupsafe import Markup

from mireport.report import apa, names
from mireport.report.grouping import Grouping
from mireport.report.tables.ladder import fit_columns
from mireport.report.tables.table import (
    DF,
    Column,
    P,
    Table,
    by_factor,
    figure,
    group_column,
    p_column,
    tabulate,
    words,
)
from mireport.results import Row

_MODIFICATIONS_SHOWN = 5


def rows_used(g: Grouping) -> Table:
    return tabulate(
        g.in_order(g.rows("samples")),
        [
            group_column(g),
            figure("Rows read", "rows_read", apa.whole),
            figure("Dropped", "rows_dropped", apa.whole),
            figure(Markup("<i>n</i>"), "n", apa.whole),
            figure("Missing answers", "missing_answers", apa.whole),
        ],
    )


def items(g: Grouping) -> Table:
    return tabulate(
        g.rows("items"),
        [
            words("Item", "item"),
            words("Wording", "wording"),
            Column("Key", lambda row: "Reversed" if row["reversed"] else "Turned" if row["turned"] else None, True),
            figure("Categories", "categories", apa.whole) if g.ordinal else None,
            Column("Merged", lambda row: merges(g, row["item"]), text=True),
            figure("Lowest", "floor", apa.percent, under="Answers at the ends"),
            figure("Highest", "ceiling", apa.percent, under="Answers at the ends"),
            figure("Skewness", "skewness", apa.number),
            words("Shape", "shape", names.SHAPES.get),
        ],
        by_factor(g),
    )


def merges(g: Grouping, item: str) -> str:
    """ "1+2, 5+6" """
    runs = [values for values in g.categories(item) if len(values) > 1]
    return ", ".join("+".join(f"{value:g}" for value in values) for values in runs)


def counts(g: Grouping) -> Table:
    """With many groups the counts are summed over them."""
    values = sorted({row["value"] for row in g.rows("categories")}) if g.ordinal else []
    groups = [{}] if g.many else [{"group": group} for group in g.listed]

    def count_of(value: float) -> Column:
        def cell(where: Row) -> str | None:
            rows = g.rows("categories", value=value, **where)
            return apa.whole(sum(row["count"] for row in rows)) if rows else None

        return Column(f"{value:g}".replace("-", "−"), cell, under="Answer")

    return tabulate(
        [{"item": item, **group} for item in g.item_names for group in groups if values],
        [words("Item", "item"), group_column(g), *map(count_of, values)],
    )


def group_fits(g: Grouping) -> Table:
    return tabulate(g.in_order(g.rows("group_fits")), [group_column(g), *fit_columns(g, judged=True).values()])


def modifications(g: Grouping) -> Table:
    rows = [row for place, row in enumerate(g.rows("modifications")) if place < _MODIFICATIONS_SHOWN or row["mended"]]

    def residual(row: Row) -> str:
        pair = {row["item"], row["other"]}
        found = [cell["residual"] for cell in g.rows("residuals") if {cell["item"], cell["other"]} == pair]
        return apa.bounded(max((value for value in found if value is not None), key=abs, default=None))

    return tabulate(
        rows,
        [
            Column("Residual covariance", lambda row: f"{row['item']} with {row['other']}", text=True),
            figure("χ²", "statistic", apa.number),
            figure(DF, "df", apa.degrees),
            figure(P, "p", apa.p_value),
            Column("Largest residual correlation", residual),
            Column("Freed for the misfit check", lambda row: "Yes" if row["mended"] else None, text=True),
        ],
    )


def misfit(g: Grouping) -> Table:
    """The steps, and the items that either this check or the declared model flags."""
    flagged = {(row["item"], row["hypothesis"]) for row in g.deciding_item_tests if row["flagged"]}
    rows = [
        row
        for row in g.rows("misfit")
        if row["item"] is None or row["flagged"] or (row["item"], row["hypothesis"]) in flagged
    ]

    def test(row: Row) -> str:
        if row["hypothesis"] == "configural":
            return "Configural model"
        return f"{row['item'] or 'All items'}: equal {names.HYPOTHESES.get(row['hypothesis'], row['hypothesis'])}"

    return tabulate(
        rows,
        [
            Column("Test", test, text=True),
            figure("χ² or Δχ²", "statistic", apa.number),
            figure(DF, "df", apa.degrees),
            p_column(g),
            Column("RMSEA", lambda row: apa.index(row["rmsea"], g.criteria["rmsea"])),
            Column("CFI", lambda row: apa.index(row["cfi"], g.criteria["cfi"])),
            words("Decision", "flagged", lambda flagged: "Rejected" if flagged else "Retained"),
        ],
        by_factor(g),
    )


def dropout(g: Grouping) -> Table:
    return tabulate(
        g.rows("dropout"),
        [
            group_column(g),
            figure("Present" if g.partners else "Stayed", "stayed", apa.whole),
            figure("Absent" if g.partners else "Left", "left", apa.whole),
            figure(Markup("<i>d</i>"), "d", apa.number),
            figure(Markup("<i>t</i>"), "statistic", apa.number),
            p_column(g),
            words(f"Related to {'those' if g.partners else 'earlier'} scores", "related", names.YES_NO.get),
        ],
        by_factor(g),
    )
