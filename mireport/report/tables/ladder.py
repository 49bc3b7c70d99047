"""The fit of the models of a ladder, the tests between them, and their estimates."""

from collections.abc import Callable
from dataclasses import replace

from markupsafe import Markup

from mireport.report import apa, names
from mireport.report.grouping import Grouping
from mireport.report.ladder import Rung
from mireport.report.rows import distinct
from mireport.report.tables.table import (
    DF,
    METHOD,
    P_CALIBRATED,
    Column,
    Table,
    by_factor,
    figure,
    group_column,
    group_or_all_column,
    p_column,
    tabulate,
    words,
)
from mireport.results import Row

_MODEL = words("Model", "model", apa.capital)
_RMSEA_D = Column(Markup("RMSEA<sub>D</sub> [90%&nbsp;CI]"), lambda row: _index_with_interval(row, "rmsea_d"))
_POWER_OF_UNIT = {"loading": 1, "intercept": 1, "residual_variance": 2, "residual_covariance": 2}


def criteria(g: Grouping) -> Table:
    """What the table of fit leaves out, and what each criterion alone would decide."""

    def alone(criterion: str) -> Column:
        def cell(rung: Rung) -> str | None:
            rejected = g.ladder.rejected_by(rung.test, criterion) if rung.test and not rung.partial else None
            return None if rejected is None else names.YES_NO[rejected]

        return Column(names.CRITERIA[criterion], cell, text=True, under="Rejected by")

    exact = p_column(g, under="Model")
    fits = map(of_fit, [exact, figure("TLI", "tli", apa.index, under="Model")])
    columns = [RUNG, *fits, of_test(_RMSEA_D), *map(alone, ("chisq", "delta_rmsea", "delta_cfi"))]
    judged = g.has_indices and g.analysis["base_fit"] != "failed"
    return tabulate(g.ladder.rungs if judged else [], columns, rung_section(g))


def of_fit(column: Column) -> Column:
    return replace(column, cell=lambda rung: rung.fit and column.cell(rung.fit))


def of_test(column: Column) -> Column:
    return replace(column, cell=lambda rung: rung.test and column.cell(rung.test))


def rung_section(g: Grouping) -> Callable[[Rung], str | None]:
    return lambda rung: by_factor(g)({"factor": rung.factor})


def _rung(rung: Rung) -> str:
    if rung.partial and rung.test:
        return _comparison(rung.test)
    return apa.capital(rung.model) + "†" * bool(rung.test and rung.test.get("note"))


RUNG = Column("Model", _rung, text=True)


def other_fits(g: Grouping) -> Table:
    """The other ladders that have fit indices."""
    with_indices = distinct(g.rows("methods", fit_indices=True), "method")
    others = [ladder for ladder in g.ladders if ladder["method"] in with_indices and ladder != g.fitted]
    rows = [row for ladder in others for row in g.rows("fits", **ladder)]
    return tabulate(rows, [_MODEL, *fit_columns(g).values()], lambda row: _section(g, row))


def likelihoods(g: Grouping) -> Table:
    """The ladders that have only a likelihood, which ML and MLR share."""
    without_indices = distinct(g.rows("methods", fit_indices=False), "method")
    rows = [row for row in g.rows("fits") if row["method"] in without_indices and row["method"] != g.method]

    def column(model: str) -> Column:
        def cell(line: Row) -> str | None:
            fit = g.row("fits", method=line["method"], factor=line["factor"], model=model)
            if fit is None or fit["loglik"] is None or not fit["converged"]:
                return _problem(fit) if fit else None
            return (
                f"{apa.number(fit['loglik'])}{apa.NBSP}({apa.whole(fit['n_parameters'])}) {_problem(fit) or ''}".strip()
            )

        return Column(apa.capital(model), cell)

    lines = {(row["factor"], row["method"]): row for row in rows}
    columns = [words("Method", "method", names.METHODS.get), *map(column, distinct(rows, "model"))]
    return tabulate(lines.values(), columns, by_factor(g))


def other_steps(g: Grouping) -> Table:
    return tabulate(g.other_steps, [*step_columns(g).values(), DECISION], lambda row: _section(g, row))


def _section(g: Grouping, row: Row) -> str:
    name = f"{names.METHODS[row['method']]}, {row['estimator']}"
    return f"{name}: {row['factor']}" if row["factor"] and len(g.factors) > 1 else name


def fit_columns(g: Grouping, judged: bool = False) -> dict[str, Column]:
    """By field. `judged` indices are held against the spec's criteria, so rounding must not cross those."""
    rmsea, cfi = (g.criteria["rmsea"], g.criteria["cfi"]) if judged else (None, None)

    def likelihood(head: str, field: str, places: int) -> Column:
        return Column(
            head, lambda row: apa.number(row[field], places) if row["chisq"] is None and row["loglik"] else ""
        )

    return {
        "chisq": figure("χ²", "chisq", apa.number),
        "df": figure(DF, "df", apa.degrees),
        "p": p_column(g),
        "cfi": Column("CFI", lambda row: apa.index(row["cfi"], cfi)),
        "tli": figure("TLI", "tli", apa.index),
        "rmsea": Column(f"RMSEA [90%{apa.NBSP}CI]", lambda row: _index_with_interval(row, "rmsea", rmsea)),
        "srmr": figure("SRMR", "srmr", apa.index),
        "loglik": likelihood("Log-likelihood", "loglik", 2),
        "n_parameters": likelihood("Parameters", "n_parameters", 0),
        "problem": Column("Problem", _problem, text=True),
    }


def _problem(fit: Row) -> str | None:
    if not fit["converged"]:
        return "Not converged"
    return "Improper" if fit["proper"] is False else None


def _index_with_interval(row: Row, field: str, cutoff: float | None = None) -> str:
    bounds = apa.interval(row[f"{field}_low"], row[f"{field}_high"], apa.index)
    return f"{apa.index(row[field], cutoff)} {bounds}".strip()


def step_columns(g: Grouping) -> dict[str, Column]:
    def change(head: str, field: str) -> Column:
        return Column(head, lambda row: apa.index(row[field], g.cutoff(field, row["hypothesis"])))

    return {
        "comparison": Column("Comparison", _comparison, text=True),
        "statistic": figure("Δχ²", "statistic", apa.number),
        "df": figure(Markup("Δ<i>df</i>"), "df", apa.degrees),
        "p": p_column(g),
        "p_calibrated": p_column(g, P_CALIBRATED, "p_calibrated"),
        "delta_cfi": change("ΔCFI", "delta_cfi"),
        "delta_rmsea": change("ΔRMSEA", "delta_rmsea"),
        "rmsea_d": _RMSEA_D,
    }


def _comparison(test: Row) -> str:
    return apa.capital(f"{test['model']} vs. {test['against']}") + "†" * bool(test.get("note"))


def _decision(test: Row) -> str | None:
    if test["status"] != "ok":
        return "Not testable" if test["status"] == "untestable" else "Fit failed"
    return {True: "Rejected", False: "Retained", None: None}[test["flagged"]]


DECISION = Column("Decision", _decision, text=True)


def latent(g: Grouping) -> Table:
    """Every method's latent means and variances; with many groups, the final model's."""
    rows = [row for row in g.rows("latent") if not g.many or row["model"] == "partial"] or g.rows("latent", **g.primary)
    return tabulate(
        [row for row in rows if row["group"] != g.reference and row["model"] != "aligned"],
        [
            METHOD,
            _MODEL,
            group_column(g),
            Column(Markup("Mean (<i>SE</i>)"), lambda row: apa.with_se(row["mean"], row["mean_se"])),
            Column(Markup("Variance (<i>SE</i>)"), lambda row: apa.with_se(row["variance"], row["variance_se"])),
        ],
        (lambda row: row["factor"]) if g.pattern else by_factor(g),
    )


def estimates(g: Grouping, model: str, ladder: dict[str, str]) -> Table:
    """One model's item parameters: a row for what all groups share, and one per group for the rest."""
    where = {"model": model, **ladder}
    lines = [
        {"factor": item["factor"], "item": item["item"], "group": group}
        for item in g.rows("items")
        for group in [None, *g.listed]
        if g.rows("estimates", item=item["item"], group=group, other=None, **where)
    ]

    def parameter(head: str, kind: str, further: bool = False) -> Column:
        def cell(line: Row) -> str:
            rows = g.rows("estimates", item=line["item"], group=line["group"], parameter=kind, **where)
            shown = [
                row for row in rows if row["estimate"] is not None and (row["factor"] != line["factor"]) == further
            ]
            return ", ".join(f"{row['factor']}: " * further + _estimate(g, row) for row in shown)

        return Column(head, cell, text=kind == "threshold" or further)

    return tabulate(
        lines,
        [
            words("Item", "item"),
            group_or_all_column(g),
            parameter("Loading", "loading"),
            parameter("Further loadings", "loading", further=True),
            parameter("Thresholds", "threshold"),
            parameter("Intercept", "intercept"),
            parameter("Residual variance", "residual_variance"),
        ],
        by_factor(g),
    )


def second_order_loadings(g: Grouping) -> Table:
    return tabulate(
        g.rows("estimates", parameter="second_order_loading", **g.primary),
        [
            Column("Factor", lambda row: f"{row['other']} on {row['factor']}", text=True),
            group_or_all_column(g),
            Column(Markup("Loading (<i>SE</i>)"), lambda row: _estimate(g, row)),
        ],
        lambda row: f"{apa.capital(row['model'])} model",
    )


def covariances(g: Grouping, model: str, ladder: dict[str, str]) -> Table:
    rows = [row for row in g.rows("estimates", model=model, **ladder) if row["parameter"].endswith("covariance")]
    return tabulate(
        rows,
        [
            Column("Between", lambda row: f"{row['item'] or row['factor']} and {row['other']}", text=True),
            group_or_all_column(g),
            Column(Markup("Covariance (<i>SE</i>)"), lambda row: _estimate(g, row)),
        ],
        lambda row: "Factors" if row["parameter"] == "factor_covariance" else "Residuals",
    )


def _estimate(g: Grouping, row: Row) -> str:
    return apa.with_se(row["estimate"], row["se"], g.places(_POWER_OF_UNIT.get(row["parameter"], 0)))
