"""One grouping's primary ladder: its models with their tests, and what each criterion made of them."""

from collections import defaultdict
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

from mireport.results import Row

if TYPE_CHECKING:
    from mireport.report.grouping import Grouping

INDICES = ("delta_rmsea", "delta_cfi")


class Rung(NamedTuple):
    """A model. A factor's own step in a joint model has no fit, and the configural model no test."""

    factor: str | None
    model: str
    fit: Row | None
    test: Row | None
    partial: bool


class Reading(NamedTuple):
    """A criterion that the simulation read in one way."""

    criterion: str
    estimator: str
    rows: list[Row]  # of `calibration`
    everywhere: bool  # at every step of every factor
    decides: bool


class Ladder:
    def __init__(self, grouping: "Grouping") -> None:
        self._g = grouping

    @property
    def rungs(self) -> list[Rung]:
        g = self._g
        declared = g.rows("fits", **g.fitted), g.rows("tests", item=None, **g.primary)
        partial = g.rows("partial_fits"), g.rows("partial_tests", deciding=True)
        return self._paired(*declared, partial=False) + self._paired(*partial, partial=True)

    def _paired(self, fits: list[Row], tests: list[Row], partial: bool) -> list[Rung]:
        several = len(self._g.factors) > 1
        fit, test = (
            {(row["factor"] if several else None, row["model"]): row for row in rows} for rows in (fits, tests)
        )
        return [Rung(*key, fit.get(key), test.get(key), partial) for key in fit | test]

    def rejected_by(self, test: Row, criterion: str) -> bool | None:
        """On nominal values. The indices come with the fit, whichever test decides."""
        ladder = self._g.fitted if criterion in INDICES else self._g.primary
        where = {"factor": test["factor"], "hypothesis": test["hypothesis"], "criterion": criterion}
        return self._g.value("method_verdicts", "rejected", **ladder, **where)

    def disagreement(self, test: Row) -> str | None:
        """Which alone speaks against a step, the `test` or the `indices`."""
        indices = {self.rejected_by(test, criterion) for criterion in INDICES} - {None}
        by_test = test["flagged"] or (self._g.criteria["rule"] == "combined" and self.rejected_by(test, "chisq"))
        if test["flagged"] is None or not indices or bool(by_test) == any(indices):
            return None
        return "test" if by_test else "indices"

    def disagreeing(self, steps: list[Row], alone: str) -> list[str]:
        return [step["hypothesis"] for step in steps if self.disagreement(step) == alone]

    @property
    def chi_square_falls(self) -> bool:
        """From one model to the next, more constrained one."""
        fits = [row for row in self._g.rows("fits", **self._g.fitted) if row["chisq"] is not None]
        return any(
            before["factor"] == after["factor"] and before["df"] < after["df"] and after["chisq"] < before["chisq"]
            for before, after in pairwise(fits)
        )

    def read_as(self, reading: str) -> list[Reading]:
        """With several factors, by the steps of each, on which their verdicts rest."""
        g = self._g
        rows = [row for row in g.rows("calibration", level="scale", method=g.method) if g.is_primary(row)]
        by_criterion = defaultdict(list)
        for row in [row for row in rows if row["factor"]] or rows:
            by_criterion[row["criterion"], row["estimator"]].append(row)
        found = {key: [row for row in rows if row["reading"] == reading] for key, rows in by_criterion.items()}
        deciding = {("chisq", g.estimator), ("lrt", g.estimator)}
        return [Reading(*key, rows, rows == by_criterion[key], key in deciding) for key, rows in found.items() if rows]

    def search_rates(self, criterion: str) -> list[float]:
        """The false-positive rates of the procedure with its partial search, over the factors."""
        rows = self._g.rows("calibration", level="partial", criterion=criterion)
        return [row["fpr"] for row in rows if row["fpr"] is not None]
