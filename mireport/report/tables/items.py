"""Item tests and anchors."""

from collections import Counter
from collections.abc import Callable

from mireport.report import apa, names
from mireport.report.grouping import Grouping
from mireport.report.rows import distinct
from mireport.report.tables.table import (
    DF,
    P_ADJUSTED,
    P_CALIBRATED,
    Column,
    P,
    Table,
    by_factor,
    figure,
    initials,
    item_hypotheses,
    p_column,
    tabulate,
    words,
)
from mireport.results import Row

_ITEM = words("Item", "item")
_MOST_PAIRS = 30
_CHANGES = ("delta_cfi", "delta_rmsea", "delta_r2")
_WITHOUT_STATISTIC = {"untestable": "n.t.", "failed": "failed"}


def deciding(g: Grouping, clean: bool = True) -> Table:
    """The tests that each item's verdict rests on. Without `clean`, of the items that differ or are undecided."""
    shown = [row for row in g.rows("items") if clean or not g.value("verdicts", "invariant", item=row["item"])]

    def test_columns(hypothesis: str) -> list[Column]:
        def column(head: str, cell: Callable[[Row], str]) -> Column:
            def of_item(row: Row) -> str | None:
                test = g.row("tests", item=row["item"], hypothesis=hypothesis, deciding=True)
                return cell(test) if test else None

            return Column(head, of_item, under=apa.capital(hypothesis))

        return [
            column("Δχ²", lambda test: _WITHOUT_STATISTIC.get(test["status"]) or apa.number(test["statistic"])),
            column(DF, lambda test: apa.degrees(test["df"])),
            column(P_ADJUSTED, lambda test: apa.p_value(test["p_adjusted"], g.alpha)),
            column(P_CALIBRATED, lambda test: apa.p_value(test["p_calibrated"], g.alpha)),
        ]

    return tabulate(
        shown if g.deciding_item_tests else [],
        [
            _ITEM,
            Column("Anchor", lambda row: "Yes" if g.value("anchors", "anchor", item=row["item"]) else None, text=True),
            *(column for hypothesis in g.deciders for column in test_columns(hypothesis)),
            Column("Verdict", lambda row: _verdict(g, row["item"]), text=True),
        ],
        by_factor(g),
    )


def _verdict(g: Grouping, item: str) -> str:
    return names.ITEM_VERDICTS[g.value("verdicts", "invariant", item=item)]


def undecided(g: Grouping) -> Table:
    rows = [row for row in g.rows("verdicts", invariant=None) if row["item"]]
    return tabulate(rows, [_ITEM, words("Reason", "reason")], by_factor(g))


def by_method(g: Grouping) -> Table:
    """What each method flags, under each baseline."""

    def flags(name: str, baseline: str) -> Column:
        def cell(row: Row) -> str | None:
            tests = g.rows("tests", item=row["item"], baseline=baseline, **g.item_methods[name])
            return initials([test for test in tests if test["status"] != "untestable"], "flagged")

        return Column(name, cell, text=True, under=apa.capital(baseline))

    return tabulate(
        g.rows("items") if g.item_tests else [],
        [
            _ITEM,
            *(flags(name, baseline) for baseline in ("anchored", "constrained") for name in g.item_methods),
            Column("Verdict", lambda row: _verdict(g, row["item"]), text=True),
        ],
        by_factor(g),
    )


def _is_flagged(tests: list[Row]) -> bool | None:
    """By any of an item's tests; None where those that ran do not settle it."""
    decisions = {test["flagged"] for test in tests}
    return True if True in decisions else False if decisions == {False} else None


def disagreements(g: Grouping) -> list[Row]:
    """Items that one method's anchored tests flag and another's do not, those that split the same way together."""
    splits: dict[tuple[tuple[str, ...], ...], list[str]] = {}
    for item in g.item_names:
        found = {
            name: _is_flagged(g.rows("tests", item=item, baseline="anchored", **method))
            for name, method in g.item_methods.items()
        }
        flagging, passing = (tuple(name for name in found if found[name] is wanted) for wanted in (True, False))
        if flagging and passing:
            splits.setdefault((flagging, passing), []).append(item)
    return [{"names": items, "flagging": split[0], "passing": split[1]} for split, items in splits.items()]


def all_tests(g: Grouping, baseline: str) -> Table:
    """Every method's item tests. A cell holds a whole test, as the cost of a PDF goes by its cells."""
    lines = []
    for method in g.item_methods.values():
        tests = g.rows("tests", baseline=baseline, **method)
        changes = [names.CRITERIA[field] for field in _CHANGES if any(test[field] is not None for test in tests)]
        section = f"{names.METHODS[method['method']]}, {method['estimator']}" + f" (with {'; '.join(changes)})" * bool(
            changes
        )
        lines += [{"item": item, "method": method, "section": section} for item in distinct(tests, "item")]

    def column(hypothesis: str) -> Column:
        def cell(line: Row) -> str | None:
            test = g.row("tests", item=line["item"], baseline=baseline, hypothesis=hypothesis, **line["method"])
            return _whole_test(test) if test else None

        return Column(apa.capital(hypothesis), cell)

    return tabulate(lines, [_ITEM, *map(column, item_hypotheses(g.item_tests))], lambda line: line["section"])


def _whole_test(test: Row) -> str:
    if test["status"] != "ok":
        return _WITHOUT_STATISTIC[test["status"]] + "†" * bool(test["note"])
    parts = [
        f"{apa.number(test['statistic'])}{apa.NBSP}({apa.degrees(test['df'])}){'†' * bool(test['note'])}",
        apa.p_value(test["p"]) + "*" * bool(test["flagged"]),
        *(apa.index(test[field]) for field in _CHANGES),
    ]
    return "; ".join(filter(None, parts))


def anchors(g: Grouping) -> Table:
    return tabulate(
        g.rows("anchors"),
        [
            _ITEM,
            words("Anchor", "anchor", names.YES_NO.get),
            figure("Distance", "distance", apa.number),
            figure(DF, "df", apa.degrees),
            figure(P, "p", apa.p_value),
            Column("Disputed", lambda row: "Yes" if row["disputed"] else None, text=True),
            words("Reason", "reason"),
        ],
        by_factor(g),
    )


def releases(g: Grouping) -> Table:
    return tabulate(
        g.rows("releases"),
        [
            words("Order", "order"),
            _ITEM,
            words("Freed", "parameter", apa.capital),
            words("Source", "source", lambda source: "Declared" if source == "declared" else "Data-driven"),
            words("Reason", "reason"),
        ],
        by_factor(g),
    )


def contrasts(g: Grouping) -> Table:
    """Pairs that differ, with their tests. Where those are too many, the groups in most such pairs."""
    rows = g.rows("contrasts", differ=True)
    if len(rows) <= _MOST_PAIRS:
        columns = [
            Column("Between", lambda row: f"{row['group']} and {row['other']}", text=True),
            figure("Wald χ²", "statistic", apa.number),
            figure(DF, "df", apa.degrees),
            p_column(g, P_ADJUSTED, "p_adjusted"),
        ]
        return tabulate(rows, [_ITEM, *columns], by_factor(g))

    def pairs(row: Row) -> str:
        tested = g.rows("contrasts", item=row["item"])
        return f"{sum(pair['differ'] is True for pair in tested)} of {len(tested)}"

    def most_often(row: Row) -> str:
        differing = g.rows("contrasts", item=row["item"], differ=True)
        ends = Counter(pair[end] for pair in differing for end in ("group", "other"))
        most = max(ends.values())
        return "; ".join(f"{group} ({times})" for group, times in ends.most_common() if 2 * times > most)

    columns = [Column("Pairs that differ", pairs), Column("Most often in such a pair (times)", most_often, text=True)]
    return tabulate({row["item"]: row for row in rows}.values(), [_ITEM, *columns], by_factor(g))
