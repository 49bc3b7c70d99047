"""Compare a study's rates.csv with the paper that it repeats, as Markdown. See docs/validation-papers.md.

    python benchmarks/papers.py koziol-bovaird|durso-study-1|durso-study-2 RATES.csv

The exit status is 1 if fewer than 95% of Koziol and Bovaird's rates are reproduced.
"""

import argparse
import sys
from importlib.resources import files
from pathlib import Path

import numpy as np
import pandas as pd

KOZIOL_TABLES = Path(str(files("mireport.specs"))) / "studies" / "koziol-tables-2-3.csv"
DURSO_TABLE_19 = Path(__file__).with_name("durso-table-19.csv")
LEAST_REPRODUCED = 0.95


def koziol_cells(rates: pd.DataFrame) -> pd.DataFrame:
    """Each published rate beside ours. The allowance counts our Monte Carlo error alone, at the published rate."""
    ours = rates.query(
        "outcome != 'convergence' and criterion in ('chisq', 'lrt') and "
        "(level == 'fit' and hypothesis == 'metric' or level == 'scale' and hypothesis == 'loadings')"
    )
    change = ours.loading_dif_size * np.where(ours.loading_dif_direction == "lower", -1, 1)
    ours = ours.assign(
        test=ours.level.map({"fit": "exact-fit", "scale": "equal-fit"}),
        n_per_group=ours.group_sizes,
        distribution=ours.thresholds,
        loading=ours.loadings,
        focal_loading_two_items=(ours.loadings + change).round(6),
    )
    published = pd.read_csv(KOZIOL_TABLES).rename(columns={"rate": "published"})
    keys = [key for key in published if key not in ("outcome", "published")]
    cells = published.merge(ours[[*keys, "rate", "replications", "failed"]], "left", keys, validate="one_to_one")
    allowed = 3 * np.sqrt(cells.published * (1 - cells.published) / cells.replications) + 0.01
    difference = cells.rate - cells.published
    return cells.assign(difference=difference, allowed=allowed, within=difference.abs() <= allowed)


def koziol_bovaird(rates: pd.DataFrame) -> None:
    cells = koziol_cells(rates)
    print(f"{cells.within.sum()} of {len(cells)} rates are within three standard errors plus .01.")
    print(f"Usable replications: {cells.replications.min():.0f} to {cells.replications.max():.0f}.")
    summary = cells.groupby(["test", "method", "estimator"], sort=False).agg(
        rates=("within", "size"),
        within=("within", "sum"),
        mean_difference=("difference", "mean"),
        largest=("difference", lambda differences: max(differences, key=abs)),
        failed=("failed", "sum"),
    )
    show("By test", summary.reset_index())
    show("Misses", cells[~cells.within].drop(columns=["within", "failed", "outcome"]))
    if cells.within.mean() < LEAST_REPRODUCED:
        sys.exit(1)


def durso_study_1(rates: pd.DataFrame) -> None:
    false = of_durso(rates).query("outcome == 'false_positive'")
    design = ["items", "categories", "group_sizes"]
    for hypothesis in ("loadings", "thresholds"):
        own = false[false.hypothesis == hypothesis]
        for level, rows in (("scale", of_the_scale(own)), ("item", own[own.level == "item"])):
            show(f"False positives, {level} level, {hypothesis}", by_test(rows, design))
    omnibus = false.query("method == 'lor' and hypothesis == 'both' and level == 'any_item'")
    show("False positives, scale level, the regression's 2-df test", by_test(omnibus, design))
    show_convergence(of_durso(rates))


def durso_study_2(rates: pd.DataFrame) -> None:
    ours = of_durso(rates)
    ours = ours.assign(bias=np.where(ours.loading_dif_size < 0.15, "small", "large"))
    for hypothesis in ("loadings", "thresholds"):
        own = ours[ours.hypothesis == hypothesis]
        scale, item = of_the_scale(own), own[own.level == "item"]
        for title, rows, outcome in (
            ("True positives, scale level", scale, "true_positive"),
            ("True positives, item level", item, "true_positive"),
            ("False positives, item level", item, "false_positive"),
        ):
            table = by_test(rows[rows.outcome == outcome], ["items", "group_sizes", "bias"])
            show(f"{title}, {hypothesis} (means of 18 conditions)", table)

    clean = ours.query("level == 'item' and hypothesis == 'thresholds' and outcome == 'false_positive'")
    clean = clean.assign(
        n_per_group=clean.group_sizes,
        percent_dif=(100 * clean.threshold_dif_share).round().astype(int),
        direction=np.where(clean.threshold_dif_direction == "mixed", "misaligned", "aligned"),
    )
    keys = ["n_per_group", "categories", "items", "percent_dif", "direction", "bias", "method", "criterion"]
    published = pd.read_csv(DURSO_TABLE_19).rename(columns={"rate": "published"})
    cells = published.merge(clean.groupby(keys, as_index=False).rate.mean(), on=keys, validate="one_to_one")
    means = cells.groupby(["method", "criterion", "direction"], as_index=False)[["published", "rate"]].mean()
    show(f"Table 19, false positives of the item tests of thresholds (means over {len(cells)} cells)", means)
    show_convergence(of_durso(rates))


def of_durso(rates: pd.DataFrame) -> pd.DataFrame:
    """The tests that they ran. WLSR's have the same criteria as WLSMV's, and would be averaged with them."""
    theirs = rates[rates.estimator.isin(["WLSMV", "ML"])]
    return theirs.assign(test=theirs.method + " " + theirs.criterion)


def of_the_scale(rates: pd.DataFrame) -> pd.DataFrame:
    """They test a scale with MG-CCFA's steps, and with the other methods by any item after Bonferroni's correction."""
    return rates[rates.level == np.where(rates.method == "ccfa", "scale", "any_item")]


def by_test(rows: pd.DataFrame, design: list[str]) -> pd.DataFrame:
    table = rows.pivot_table("rate", design, "test", "mean")
    return table[list(rows.test.unique())].reset_index()


def show_convergence(rates: pd.DataFrame) -> None:
    converged = rates.query("outcome == 'convergence' and level in ('scale', 'item')")
    lowest = converged.groupby(["method", "level"], as_index=False).agg(
        lowest=("rate", "min"), replications=("replications", "min")
    )
    show("Convergence", lowest)


def show(title: str, table: pd.DataFrame) -> None:
    rows = [
        [f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row] for row in table.astype(object).values
    ]
    lines = [list(table.columns), ["---"] * len(table.columns), *rows]
    print(f"\n### {title}\n\n" + ("\n".join(f"| {' | '.join(line)} |" for line in lines) if rows else "None."))


def main() -> None:
    papers = {"koziol-bovaird": koziol_bovaird, "durso-study-1": durso_study_1, "durso-study-2": durso_study_2}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("study", choices=papers)
    parser.add_argument("rates", type=Path)
    arguments = parser.parse_args()
    papers[arguments.study](pd.read_csv(arguments.rates))


if __name__ == "__main__":
    main()
