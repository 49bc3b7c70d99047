"""Alignment, and which groups can be compared."""

from markupsafe import Markup

from mireport.report import apa, names
from mireport.report.grouping import Grouping
from mireport.report.tables.table import Column, Table, by_factor, figure, group_column, tabulate, words
from mireport.results import Row


def alignment(g: Grouping) -> Table:
    def columns(parameter: str) -> list[Column]:
        def of(line: Row, field: str) -> float | None:
            return g.value("alignment", field, parameter=parameter, **line)

        def departing(line: Row) -> str | None:
            if line["item"] is None:
                return apa.percent(of(line, "non_invariant_share"))
            cells = g.rows("alignment_cells", parameter=parameter, non_invariant=True, **line)
            return ", ".join(cell["group"] for cell in cells) or "None"

        under = apa.capital(parameter)
        return [
            Column(Markup("<i>R</i>²"), lambda line: apa.bounded(of(line, "r2")), under=under),
            Column(f"{g.unit.capitalize()}s that depart", departing, text=True, under=under),
        ]

    lines = [
        {"factor": factor.name, "item": item}
        for factor in g.factors
        for item in [*factor.item_names, None]
        if factor.rows("alignment", item=item)
    ]
    item_column = Column("Item", lambda line: line["item"] or "All items", text=True)
    return tabulate(lines, [item_column, *columns("loading"), *columns("intercept")], by_factor(g))


def ranking(g: Grouping) -> Table:
    """Aligned means in rank order, then any group that has none, with whether each can be compared."""
    lines = []
    for factor in g.factors:
        ranked = {row["group"]: {**row, "rank": rank} for rank, row in enumerate(factor.ranking, 1)}
        judged = {row["group"]: row for row in factor.rows("comparable")}
        lines += [judged.get(group, {}) | ranked.get(group, {}) for group in ranked | judged]
    return tabulate(
        lines,
        [
            words("Rank", "rank"),
            group_column(g),
            Column(Markup("Aligned mean (<i>SE</i>)"), lambda row: apa.with_se(row.get("mean"), row.get("mean_se"))),
            figure("Variance", "variance", apa.number),
            Column("Comparable", lambda row: names.YES_NO[row["comparable"]] if "comparable" in row else None, True),
            words("On which items", "reason"),
        ],
        by_factor(g),
    )
