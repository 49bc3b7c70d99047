"""The survey design."""

from markupsafe import Markup

from mireport.report import apa
from mireport.report.grouping import Grouping
from mireport.report.tables.table import (
    DF,
    Table,
    by_factor,
    figure,
    group_or_all_column,
    tabulate,
)


def design(g: Grouping) -> Table:
    weighted = "weights" in g.results.data["reading"].get("design", ())
    return tabulate(
        [row for row in g.rows("survey") if row["group"] or not g.paired],
        [
            group_or_all_column(g),
            figure(Markup("<i>n</i>"), "n", apa.whole),
            figure("Clusters", "clusters", apa.whole),
            figure("Strata", "strata", apa.whole),
            figure(DF, "df", apa.whole),
            figure("Largest weight", "largest_weight", apa.number) if weighted else None,
            figure("Weights alone", "weighting_effect", apa.number, under="Design effect") if weighted else None,
            figure("Whole design", "design_effect", apa.number, under="Design effect"),
            figure(Markup("Effective <i>n</i>"), "effective_n", apa.whole),
        ],
        by_factor(g),
    )
