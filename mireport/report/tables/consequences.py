"""Effect sizes, and the differences between groups with and without the bias."""

from markupsafe import Markup

from mireport.report import apa, names
from mireport.report.grouping import Grouping
from mireport.report.rows import distinct
from mireport.report.tables.table import (
    CI,
    D_MACS,
    F_MACS,
    Column,
    Table,
    by_factor,
    figure,
    group_column,
    tabulate,
    words,
)
from mireport.results import Row


def effect_rows(g: Grouping) -> list[Row]:
    """Items, then their factor's total. With many groups, only the group with the largest effect."""
    rows: list[Row] = []
    for factor in g.factors:
        for item in [*factor.item_names, None]:
            rows += filter(None, [factor.largest_effect(item)]) if g.many else factor.rows("effects", item=item)
    return rows


def effects(g: Grouping) -> Table:
    several = len(g.focal) > 1

    def dmacs(row: Row) -> str:
        return f"{g.dmacs(row['dmacs'])} {apa.interval(row['dmacs_low'], row['dmacs_high'])}".strip()

    return tabulate(
        effect_rows(g),
        [
            Column("Item", lambda row: row["item"] or "Total score", text=True),
            group_column(g) if several else None,
            Column(
                "Bias" + CI, lambda row: apa.with_interval(row["bias"], row["bias_low"], row["bias_high"], g.points)
            ),
            Column(D_MACS + CI, dmacs),
            words("Size", "size", apa.capital),
            figure("Signed " + D_MACS, "dmacs_signed", apa.number),
            figure(F_MACS, "fmacs", apa.number) if several else None,
            figure("SIDS", "sids", g.points),
            figure("UIDS", "uids", g.points),
            figure("ESSD", "essd", apa.number),
            None if several else Column("Favours", _favours, text=True),
        ],
        by_factor(g),
    )


def _favours(row: Row) -> str | None:
    return "Unclear" if row["excludes_zero"] is False else row["favours"]


def differences(g: Grouping) -> Table:
    """A row per group and basis; with many groups, a row per group and only d."""
    rows = g.rows("differences")

    def difference(row: Row) -> str:
        style = g.points if row["basis"] == "observed" else apa.number
        return apa.with_interval(row["difference"], row["low"], row["high"], style)

    if not g.many:
        return tabulate(
            g.in_order(rows),
            [
                group_column(g) if len(g.focal) > 1 else None,
                words("Basis", "basis", names.BASES.get),
                Column(
                    ("Change" if g.timed else "Difference") + CI,
                    difference,
                ),
                Column(Markup("<i>d</i>") + CI, _d),
            ],
            by_factor(g),
        )

    def d_on(basis: str) -> Column:
        return Column(
            names.BASES[basis],
            lambda line: _d(g.row("differences", factor=line["factor"], group=line["group"], basis=basis)),
            under=Markup("<i>d</i>") + CI,
        )

    lines = {(row["factor"], row["group"]): row for row in rows}
    return tabulate(lines.values(), [group_column(g), *map(d_on, distinct(rows, "basis"))], by_factor(g))


def _d(row: Row | None) -> str | None:
    return apa.with_interval(row["d"], row["d_low"], row["d_high"]) if row else None
