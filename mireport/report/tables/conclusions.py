"""The differences that allow for the items' bias, and what that bias amounts to."""

from markupsafe import Markup

from mireport.report import apa, names
from mireport.report.factor import Factor
from mireport.report.grouping import Grouping
from mireport.report.tables.table import (
    CI,
    DF,
    Column,
    Table,
    by_factor,
    figure,
    group_column,
    p_column,
    tabulate,
    words,
)
from mireport.results import Row

_D = Markup("<i>d</i>") + CI
_FINDING = words("Finding", "finding", names.FINDINGS.get)


def _estimate(head: str, value: str, limits: str = "", style: apa.Style = apa.limit) -> Column:
    """`limits` is what the names of the two limits begin with."""
    return Column(head, lambda row: apa.with_interval(row[value], row[f"{limits}low"], row[f"{limits}high"], style))


def conclusions(g: Grouping) -> Table:
    return tabulate(
        g.rows("conclusions"),
        [
            group_column(g),
            _estimate(_D, "d"),
            Column("Finding", lambda row: names.FINDINGS[row["finding"]], text=True),
            Column("Majorities", lambda row: apa.interval(row["lowest_majority"], row["highest_majority"])),
            figure("Spread", "spread", apa.number),
            figure("Items to overturn", "items_to_overturn", apa.whole),
            _estimate("By the declared anchors", "anchored_d", "anchored_"),
        ],
        by_factor(g),
    )


def implied(g: Grouping) -> Table:
    """With many groups, each item in the group where its effect is largest."""
    rows = g.rows("implied")
    if g.many:
        by_item = [g.rows("implied", item=item) for item in g.item_names]
        rows = [max(own, key=lambda row: row["effect"] or 0) for own in by_item if own]
    return tabulate(
        rows,
        [
            words("Item", "item"),
            group_column(g) if len(g.focal) > 1 else None,
            _estimate("Implied " + _D, "d"),
            _estimate("Effect" + CI, "effect", "effect_", apa.number),
            words("Shown to be", "relevance", names.RELEVANCE.get),
        ],
        by_factor(g),
    )


def implied_change(g: Grouping) -> Table:
    columns = [words("Item", "item"), group_column(g) if len(g.focal) > 1 else None, _estimate("Implied " + _D, "d")]
    return tabulate(g.rows("implied"), columns, by_factor(g))


def bias_sources(g: Grouping) -> Table:
    def test(kind: str, under: str) -> list[Column]:
        return [
            figure("χ²", f"{kind}_statistic", apa.number, under=under),
            figure(DF, f"{kind}_df", apa.degrees, under=under),
            p_column(g, field=f"{kind}_p", under=under),
        ]

    sources = {"arm": g.arm_unit.capitalize(), "wave": g.wave_unit.capitalize(), "both": "Both", "unclear": "Unclear"}
    return tabulate(
        g.rows("bias_sources") if g.crossed else [],
        [
            Column("Item", lambda row: row["item"] or "All but the anchors", text=True),
            *test("arm", f"Between {g.arm_unit}s"),
            *test("wave", f"Between {g.wave_unit}s"),
            *test("interaction", "Interaction"),
            words("Goes with", "goes_with", sources.get),
        ],
        by_factor(g),
    )


def pairs(g: Grouping) -> Table:
    """With many groups the ranks take this table's place."""
    return tabulate(
        [] if g.many and not g.trial else [pair for factor in g.factors for pair in factor.conclusions.focal_pairs],
        [group_column(g), words("Minus", "other"), _estimate(_D, "d"), _FINDING],
        by_factor(g),
    )


def ordered_pairs(factor: Factor) -> Table:
    return tabulate(
        []
        if factor.grouping.trial
        else [row for row in factor.conclusions.ranks if factor.conclusions.below(row["group"])],
        [
            group_column(factor.grouping),
            Column("Higher than", lambda row: ", ".join(factor.conclusions.below(row["group"])), text=True),
        ],
    )


def rival_anchors(g: Grouping) -> Table:
    return tabulate(
        [row for factor in g.factors for row in factor.conclusions.rival_anchors]
        if g.many
        else g.rows("rival_anchors"),
        [words("Line for the spec", "spec_line"), group_column(g) if len(g.focal) > 1 else None, _estimate(_D, "d")],
        by_factor(g),
    )


def cutoffs(g: Grouping) -> Table:
    def percentage(share: float | None) -> str:
        return apa.number(None if share is None else 100 * share, 1)

    def of_focal(column: Column) -> Column:
        return Column(column.head, lambda row: None if row["group"] == g.reference else column.cell(row))

    return tabulate(
        [row for row in g.rows("cutoffs") if row["share"] is not None],
        [
            group_column(g),
            Column("Cutoff", lambda row: f"{row['cutoff']:g}"),
            figure(Markup("<i>n</i>"), "n", apa.whole),
            _estimate("% positive" + CI, "share", "share_", percentage),
            of_focal(_estimate("% without the bias" + CI, "share_unbiased", "share_unbiased_", percentage)),
            of_focal(_estimate("Change" + CI, "change", "change_", percentage)),
        ],
        by_factor(g),
    )


def rates(g: Grouping) -> Table:
    def condition(row: Row) -> str:
        kind = "loadings" if row["violation"] == "loadings" else f"{g.location}s"
        return f"{row['size'].capitalize()}, in {kind}" if row["violation"] else "None"

    return tabulate(
        g.rows("conclusion_rates"),
        [
            Column("Bias", condition, text=True),
            figure("Samples", "replications", apa.whole),
            Column("Failed", lambda row: apa.whole(row["failed"] or None)),
            figure("Finding wrong", "wrong", apa.percent),
            figure("Interval missed", "missed", apa.percent),
            figure("Decided", "decided", apa.percent),
        ],
        by_factor(g),
    )
