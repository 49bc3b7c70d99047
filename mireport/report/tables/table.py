"""A table as columns over records. Titles and notes are in the templates."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from markupsafe import Markup, escape

from mireport.report.apa import p_value
from mireport.report.grouping import Grouping
from mireport.report.names import SHORT_METHODS
from mireport.report.rows import distinct
from mireport.results import Row

EMPTY = "—"
P = Markup("<i>p</i>")
DF = Markup("<i>df</i>")
P_ADJUSTED = Markup("<i>p</i><sub>adj</sub>")
P_CALIBRATED = Markup("<i>p</i><sub>cal</sub>")
CI = Markup(" [95%&nbsp;CI]")
D_MACS = Markup("<i>d</i><sub>MACS</sub>")
F_MACS = Markup("<i>f</i><sub>MACS</sub>")


@dataclass(frozen=True)
class Column:
    head: str
    cell: Callable[[Any], str | None]
    text: bool = False  # words, set left
    under: str = ""  # a head that neighbouring columns share


@dataclass(frozen=True)
class Table:
    columns: list[Column]
    rows: list[tuple[str | None, list[str]]]  # the section that a row is in, and its cells

    def __bool__(self) -> bool:
        return bool(self.rows)

    def __html__(self) -> str:
        """Built here, as a template's loop over thousands of cells is slow."""
        aligns = [' class="text"' * column.text for column in self.columns]
        heads = [
            f'<th scope="col"{align}>{escape(column.head)}</th>'
            for column, align in zip(self.columns, aligns, strict=True)
        ]
        lines = ["<table><thead>", *self._spanners(), f"<tr>{''.join(heads)}</tr></thead><tbody>"]
        for section, run in groupby(self.rows, key=lambda row: row[0]):
            rows = list(run)
            if section:
                lines.append(
                    f'<tr class="section"><td class="text" colspan="{len(aligns)}">{escape(section)}</td></tr>'
                )
            for place, (_, cells) in enumerate(rows):
                texts = [f"<td{align}>{escape(cell or EMPTY)}</td>" for cell, align in zip(cells, aligns, strict=True)]
                # No page break parts a short section, or strands the first or last rows of a long one.
                joined = ' class="joined"' * (place > 0 and (place < 4 or place >= len(rows) - 2))
                lines.append(f"<tr{joined}>{''.join(texts)}</tr>")
        return "\n".join([*lines, "</tbody></table>"])

    def _spanners(self) -> list[str]:
        if not any(column.under for column in self.columns):
            return []
        cells = [
            f'<th colspan="{len(list(columns))}" class="{"spanner" if head else "gap"}">{escape(head)}</th>'
            for head, columns in groupby(self.columns, key=lambda column: column.under)
        ]
        return [f"<tr>{''.join(cells)}</tr>"]


def tabulate(
    records: Iterable[Any], columns: Sequence[Column | None], section: Callable[[Any], str | None] | None = None
) -> Table:
    """A column that is None, or empty in every row, is left out. Rows of one section are brought together."""
    records = list(records)
    filled = [(column, [column.cell(record) or "" for record in records]) for column in columns if column]
    kept = [(column, cells) for column, cells in filled if any(cells)]
    sections = [section(record) if section else None for record in records]
    order = {name: place for place, name in enumerate(dict.fromkeys(sections))}
    rows = [(name, [cells[place] for _, cells in kept]) for place, name in enumerate(sections)]
    return Table([column for column, _ in kept], sorted(rows, key=lambda row: order[row[0]]))


def stacked(tables: Mapping[str | None, Table]) -> Table:
    """One below the other, each under its name. A column that one of them lacks is empty there."""
    columns: dict[tuple[str, str], Column] = {}
    for table in sorted(tables.values(), key=lambda table: -len(table.columns)):
        columns |= {(column.under, column.head): column for column in table.columns}
    rows: list[tuple[str | None, list[str]]] = []
    for name, table in tables.items():
        own = [(column.under, column.head) for column in table.columns]
        for section, cells in table.rows:
            by_column = dict(zip(own, cells, strict=True))
            rows.append((": ".join(filter(None, [name, section])), [by_column.get(key, "") for key in columns]))
    return Table(list(columns.values()), rows)


def words(head: str, field: str, style: Callable[[Any], str | None] = str, under: str = "") -> Column:
    return Column(head, lambda row: None if row.get(field) is None else style(row[field]), text=True, under=under)


def figure(head: str, field: str, style: Callable[[Any], str], under: str = "") -> Column:
    return Column(head, lambda row: style(row.get(field)), under=under)


def item_hypotheses(rows: Iterable[Row]) -> list[str]:
    return sorted(distinct(rows, "hypothesis"), key=lambda hypothesis: hypothesis == "both")


def initials(tests: Sequence[Row], decision: str) -> str | None:
    """The rejected hypotheses as "L, T", with a question mark for any whose fit failed."""
    marks = [
        test["hypothesis"][0].upper() + "?" * (test[decision] is None)
        for test in sorted(tests, key=lambda test: test["hypothesis"] == "both")
        if test[decision] is not False
    ]
    return (", ".join(marks) or "no") if tests else None


def method_name(row: Row) -> str:
    return f"{SHORT_METHODS[row['method']]}, {row['estimator']}"


METHOD = Column("Method", method_name, text=True)


def group_column(g: Grouping) -> Column:
    return words(g.unit.capitalize(), "group")


def group_or_all_column(g: Grouping) -> Column:
    """For rows of which some hold for all groups."""
    return Column(g.unit.capitalize(), lambda row: row["group"] or "All", text=True)


def p_column(g: Grouping, head: str = P, field: str = "p", under: str = "") -> Column:
    """Of p values that are held against α, which rounding must not cross."""
    return Column(head, lambda row: p_value(row.get(field), g.alpha), under=under)


def by_factor(g: Grouping) -> Callable[[Any], str | None]:
    """Sections are named only where there are several factors."""
    return lambda row: (row["factor"] or "All factors together") if len(g.factors) > 1 else None
