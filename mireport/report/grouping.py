"""The results of one grouping, as templates, tables and figures ask for them."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from math import floor, log10, sqrt
from typing import Any

from mireport.report.apa import effect, number
from mireport.report.factor import Factor
from mireport.report.ladder import Ladder
from mireport.report.names import SHORT_METHODS
from mireport.report.pattern import Pattern
from mireport.report.rows import distinct
from mireport.results import Row, StoredResults
from mireport.spec.phrases import with_noun
from mireport.spec.schema import CUTOFF_OF, USUAL_REPLICATIONS

MANY_GROUPS = 7  # from here on, what is shown per group gives way to maps and rankings


def groupings_of(results: StoredResults) -> list["Grouping"]:
    analyses = results.tables["analyses"]
    return [Grouping(results, analysis, place, len(analyses) == 1) for place, analysis in enumerate(analyses, 1)]


def _title(reading: Row, every: list[Row]) -> str:
    """For headings and sentences. Groupings that would be called alike go by their columns."""
    called = reading.get("called")
    return called if called and sum(own.get("called") == called for own in every) == 1 else reading["grouping"]


def _sd(bins: list[Row]) -> float:
    if not (total := sum(row["count"] for row in bins)):
        return 0.0
    mean = sum(row["count"] * row["value"] for row in bins) / total
    return sqrt(sum(row["count"] * (row["value"] - mean) ** 2 for row in bins) / total)


class Grouping:
    def __init__(self, results: StoredResults, analysis: Row, place: int, alone: bool) -> None:
        self.results, self.analysis, self.place, self.alone = results, analysis, place, alone
        self._indexes: dict[tuple[str, ...], dict[tuple[Any, ...], list[Row]]] = {}
        self.name: str = analysis["grouping"]
        self.criteria: Row = results.spec["criteria"]
        self.alpha: float = self.criteria["alpha"]
        asked = results.spec["calibration"]["replications"]
        self.most_replications: int = USUAL_REPLICATIONS if asked is None else asked
        self.stopped_early: bool = 0 < analysis["replications"] < self.most_replications
        self.method: str = analysis["primary_method"]
        self.estimator: str = analysis["primary_estimator"]
        self.primary = {"method": self.method, "estimator": self.estimator}
        # A robust test can rest on the estimates and the fit of another estimator.
        self.fitted = {"method": self.method, "estimator": analysis["fit_estimator"]}
        self.reading: Row = next(own for own in results.data["reading"]["groupings"] if own["grouping"] == self.name)
        design, crossing = analysis["design"], self.reading.get("crossing", {})
        self.timed, self.trial, self.partners = design == "time", design == "groups-by-time", design.endswith("pairs")
        self.paired, self.crossed = design != "groups", bool(crossing)
        self.arms: list[str] = crossing.get("arms", [])
        self.waves: list[str] = crossing.get("waves", [])
        self.arm_unit, self.wave_unit = ("group", "role") if self.partners else ("arm", "wave")
        self.unit = "cell" if self.crossed else self.wave_unit if self.paired else "group"
        self.title = _title(self.reading, results.data["reading"]["groupings"])
        self.gap = "change" if self.timed else "difference"
        self.gaps = f"{self.gap}s"
        self.ordinal = analysis["item_type"] == "ordinal"
        self.location: str = analysis["location"]
        self.scaled = self.estimator != "ML"
        self.joint: bool = analysis["joint"]
        self.has_indices: bool = analysis["fit_indices"]
        self.supports_claims: bool = analysis["supports_claims"]
        # These judge the base model, as not every primary method has fit indices.
        self.base_ladder = {"method": analysis["base_method"], "estimator": analysis["base_estimator"]}
        self.guides: Row = self.rows("guides")[0]
        self.effect_sizes = {self.guides[f"dmacs_{size}"]: size for size in ("small", "medium", "large")}
        self.groups: list[str] = distinct(self.rows("samples"), "group")
        self.reference: str = analysis["reference"]
        self.focal = [group for group in self.groups if group != self.reference]
        self.many = len(self.groups) >= MANY_GROUPS
        self.item_names: list[str] = distinct(self.rows("items"), "item")
        self.pattern, self.ladder = Pattern(self), Ladder(self)
        self.factors = [Factor(self, name) for name in (*self.pattern.second_order, *self.pattern.reported)]

    def rows(self, table: str, **where: Any) -> list[Row]:
        """The records whose fields equal `where`."""
        key = (table, *where)
        if key not in self._indexes:
            index = self._indexes[key] = defaultdict(list)
            for row in self.results.tables[table]:
                if row["grouping"] == self.name:
                    index[tuple(row[field] for field in where)].append(row)
        return self._indexes[key].get(tuple(where.values()), [])

    def row(self, table: str, **where: Any) -> Row | None:
        return next(iter(self.rows(table, **where)), None)

    def value(self, table: str, field: str, **where: Any) -> Any:
        row = self.row(table, **where)
        return row and row[field]

    @property
    def listed(self) -> list[str]:
        """The groups as lists show them: the reference first, but bands of a number from the lowest up."""
        if self.paired or not any("bands" in part for part in self.reading.get("group_parts", ())):
            return self.groups
        as_read = dict.fromkeys([*self.reading["groups"].values(), *self.groups])
        return [group for group in as_read if group in self.groups]

    def in_order(self, rows: Iterable[Row]) -> list[Row]:
        places = {group: place for place, group in enumerate(self.listed)}
        return sorted(rows, key=lambda row: places[row["group"]])

    def id(self, name: str) -> str:
        """Unique in the report, and free of users' text, as it also names files."""
        return name if self.alone else f"{name}-{self.place}"

    def called(self, group: str) -> str:
        """In a sentence or a figure, a label such as 3 or B needs its noun."""
        return with_noun(group, self.unit)

    def called_wave(self, wave: str) -> str:
        return with_noun(wave, self.wave_unit)

    @cached_property
    def change(self) -> "Change":
        return Change(self)

    @cached_property
    def unasked(self) -> dict[str, list[str]]:
        """The items that some groups were never asked, each with those groups."""
        lacking = {
            item: [
                group
                for group in self.groups
                if not any(row["count"] for row in self.rows("categories", item=item, group=group))
            ]
            for item in self.item_names
        }
        return {item: groups for item, groups in lacking.items() if groups}

    def cutoff(self, criterion: str, hypothesis: str) -> float | None:
        """`delta_rmsea` and `delta_cfi` are one value, or one per hypothesis."""
        given = self.criteria[criterion]
        return given.get(CUTOFF_OF.get(hypothesis, hypothesis)) if isinstance(given, dict) else given

    def is_primary(self, row: Row) -> bool:
        """Of a scale-level criterion: the deciding estimator's, or the test and the indices that come with its fit."""
        ladder = {"method": row["method"], "estimator": row["estimator"]}
        return ladder == self.primary or (ladder == self.fitted and row["criterion"] != "combined")

    def categories(self, item: str) -> list[list[float]]:
        """The answers in each of an ordinal item's categories; several where they were merged."""
        merged: dict[int, set[float]] = defaultdict(set)
        for row in self.rows("categories", item=item):
            if row["category"] is not None:
                merged[row["category"]].add(row["value"])
        return [sorted(merged[category]) for category in sorted(merged)]

    @cached_property
    def magnitude(self) -> int:
        """The power of ten of continuous items' smallest SD: 0 from 0.5 to under 5."""
        sds = [] if self.ordinal else [_sd(self.rows("categories", item=item)) for item in self.item_names]
        return floor(log10(2 * min(filter(None, sds), default=1.0)))

    def places(self, power: int = 1) -> int:
        """Decimals for a value in the items' unit, or in a power of it."""
        return 2 - power * min(self.magnitude, 0)

    def points(self, value: float | None) -> str:
        return number(value, self.places())

    def dmacs(self, value: float | None) -> str:
        return effect(value, self.effect_sizes)

    @cached_property
    def merged_items(self) -> list[str]:
        return [item for item in self.item_names if any(len(values) > 1 for values in self.categories(item))]

    @property
    def largest_residuals(self) -> list[Row]:
        """Three pairs of items, each in the group where its residual is largest. A saturated model has none."""
        rows = [row for row in self.rows("residuals") if row["residual"] and self.analysis["base_fit"] != "saturated"]
        pairs: dict[tuple[str, str], Row] = {}
        for row in sorted(rows, key=lambda row: -abs(row["residual"])):
            pairs.setdefault((row["item"], row["other"]), row)
        return list(pairs.values())[:3]

    @property
    def misfit_checked(self) -> list[str]:
        """The factors whose tests were repeated: those with a mended item."""
        return [factor.name for factor in self.factors if factor.rows("misfit")]

    @property
    def misfit_check_failed(self) -> bool:
        """In whole or in part. A rejection that could not be checked stands."""
        return any(row["flagged"] is None for row in self.rows("misfit") if row["hypothesis"] != "configural")

    @property
    def selective_waves(self) -> list[str]:
        """Those at which being absent is related to earlier scores."""
        return [self.called(wave) for wave in distinct(self.rows("dropout", related=True), "group")]

    @property
    def troubled_fits(self) -> list[Row]:
        fits = self.rows("fits") + self.rows("partial_fits")
        return [row for row in fits if not row["converged"] or row["proper"] is False]

    @property
    def base_model(self) -> Row | None:
        return self.row("fits", model="configural", **self.base_ladder)

    @property
    def partial_ladder(self) -> dict[str, str]:
        """The method and estimator of the partial model, which need not be the primary ones."""
        fit = self.row("partial_tests", deciding=True) or self.row("partial_fits") or self.primary
        return {field: fit[field] for field in self.primary}

    @property
    def calibrated(self) -> bool:
        return bool(self.rows("calibration"))

    @property
    def concluded(self) -> bool:
        """False for results in format 1, whose report leads with the exact tests."""
        return bool(self.rows("conclusions"))

    @property
    def sole_answer(self) -> bool:
        """The report has one grouping and one factor, so its sentences need name neither."""
        return self.alone and len(self.factors) == 1

    @cached_property
    def ran(self) -> list[str]:
        return distinct(self.rows("methods", ran=True), "method")

    @cached_property
    def ladders(self) -> list[dict[str, str]]:
        """Each method and estimator that has a ladder, the primary one first."""
        pairs = dict.fromkeys((row["method"], row["estimator"]) for row in self.rows("tests", item=None))
        ladders = [{"method": method, "estimator": estimator} for method, estimator in pairs]
        return sorted(ladders, key=lambda ladder: ladder != self.primary)

    @property
    def other_steps(self) -> list[Row]:
        return [row for ladder in self.ladders[1:] for row in self.rows("tests", item=None, **ladder)]

    @property
    def steps_left_nominal(self) -> bool:
        """Calibration decides, but for some step too many replications failed."""
        steps = self.rows("tests", item=None, deciding=True, status="ok", p_calibrated=None)
        return bool(self.analysis["calibration_decides"] and steps)

    @cached_property
    def item_tests(self) -> list[Row]:
        return [row for row in self.rows("tests") if row["item"] is not None]

    @cached_property
    def item_methods(self) -> dict[str, dict[str, str]]:
        """Each method and estimator that tests items, by a short name."""
        pairs = dict.fromkeys((row["method"], row["estimator"]) for row in self.item_tests)
        methods = [method for method, _ in pairs]
        return {
            SHORT_METHODS[method] + f" {estimator}" * (methods.count(method) > 1): {
                "method": method,
                "estimator": estimator,
            }
            for method, estimator in pairs
        }

    @cached_property
    def deciding_item_tests(self) -> list[Row]:
        return [row for row in self.item_tests if row["deciding"]]

    @cached_property
    def deciders(self) -> dict[str, list[str]]:
        """The methods whose item tests decide, by hypothesis."""
        tests = self.deciding_item_tests
        return {
            hypothesis: distinct((row for row in tests if row["hypothesis"] == hypothesis), "method")
            for hypothesis in sorted(distinct(tests, "hypothesis"), key=lambda hypothesis: hypothesis != "loadings")
        }

    @cached_property
    def notices(self) -> list[Row]:
        return [row for row in self.results.tables["notices"] if row["grouping"] in (None, self.name)]

    @cached_property
    def _prominent(self) -> list[Row]:
        """Method says why a method was chosen, and merged answers do not touch a model that ignores categories."""
        beside_the_point = {"method-chosen", *["categories-merged"] * (self.method in ("linear", "tobit"))}
        return [row for row in self.notices if row["prominent"] and row["code"] not in beside_the_point]

    def cautions_like(self, notice: Row) -> list[str]:
        """The other items or groups of which page one would say the same."""
        alike = [row["item"] or row["group"] for row in self._prominent if row["code"] == notice["code"]]
        return [name for name in dict.fromkeys(alike) if name != (notice["item"] or notice["group"])] * all(alike)

    @cached_property
    def cautions(self) -> list[Row]:
        """The notices for page one. Of those that differ in their item or group, the first stands for all."""
        shown: dict[str, Row] = {}
        for row in self._prominent:
            shown.setdefault(row["code"] if self.cautions_like(row) else row["message"], row)
        return list(shown.values())


class Change(Grouping):
    """A trial's arms, as its difference in change sees them. It has its own conclusions, and the trial's other rows."""

    def __init__(self, trial: Grouping) -> None:
        vars(self).update(vars(trial))
        self._trial, self._indexes, self.name = trial, {}, trial.reading["crossing"]["change"]
        self.groups, self.reference, self.focal = trial.arms, trial.arms[0], trial.arms[1:]
        self.unit, self.gap, self.gaps = "arm", "difference in change", "differences in change"
        self.trial = self.many = False
        self.factors = [Factor(self, factor.name) for factor in trial.factors]

    def called(self, group: str) -> str:
        """As in the labels of the cells."""
        return with_noun(group, "group")

    def rows(self, table: str, **where: Any) -> list[Row]:
        own = table in ("conclusions", "implied", "pairs", "ranks", "arm_changes")
        return super().rows(table, **where) if own else self._trial.rows(table, **where)
