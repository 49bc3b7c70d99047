"""The results of one grouping, as templates, tables and figures ask for them."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property
from math import floor, log10, sqrt
from typing import Any

from mireport.report.apa import effect, number
from mireport.report.conclusions import Conclusions
from mireport.report.ladder import Ladder
from mireport.report.names import SECOND_ORDER_LEVELS, SHORT_METHODS
from mireport.report.pattern import Pattern
from mireport.results import Row, StoredResults
from mireport.spec.phrases import with_noun
from mireport.spec.schema import CUTOFF_OF, USUAL_REPLICATIONS

MANY_GROUPS = 7  # from here on, what is shown per group gives way to maps and rankings

# How the report words an undecided item's cause. With any other, a test is missing.
_WORDED_AS = {"most-flagged": "disputed", "rival-anchors": "disputed", "misfit": "misfit", "borderline": "weak"}


def groupings_of(results: StoredResults) -> list["Grouping"]:
    analyses = results.tables["analyses"]
    return [Grouping(results, analysis, place, len(analyses) == 1) for place, analysis in enumerate(analyses, 1)]


def distinct(rows: Iterable[Row], field: str) -> list[Any]:
    """A field's values, in the order of the rows."""
    return list(dict.fromkeys(row[field] for row in rows))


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
        own = table in ("conclusions", "implied", "pairs", "ranks")
        return super().rows(table, **where) if own else self._trial.rows(table, **where)


class Factor:
    """One factor in one grouping."""

    def __init__(self, grouping: Grouping, name: str) -> None:
        self.grouping, self.name = grouping, name
        self.lower: list[str] = grouping.pattern.second_order.get(name, [])  # the factors under it
        self.item_names = [row["item"] for row in grouping.rows("items") if row["factor"] in (name, *self.lower)]
        verdict = grouping.row("verdicts", factor=name, item=None) or {}
        self.invariant: bool | None = verdict.get("invariant")
        self.level: str | None = verdict.get("level")
        if self.lower and self.level:
            self.level = SECOND_ORDER_LEVELS.get(self.level, self.level)
        self.reason: str = verdict.get("reason") or ""
        self.compare_means: bool | None = verdict.get("compare_means")
        self.compare_associations: bool | None = verdict.get("compare_associations")
        self.conclusions = Conclusions(self)

    def rows(self, table: str, **where: Any) -> list[Row]:
        return self.grouping.rows(table, factor=self.name, **where)

    def row(self, table: str, **where: Any) -> Row | None:
        return self.grouping.row(table, factor=self.name, **where)

    @property
    def change(self) -> "Factor":
        """The same factor in a trial's difference in change."""
        return next(factor for factor in self.grouping.change.factors if factor.name == self.name)

    @property
    def change_in_arms(self) -> dict[str, Row]:
        """From the first wave to the last."""
        return self._between_cells(lambda first: (first + len(self.grouping.waves) - 1, first))

    @property
    def gaps_at_start(self) -> dict[str, Row]:
        return self._between_cells(lambda first: (first, 0))

    def _between_cells(self, places: Callable[[int], tuple[int, int]]) -> dict[str, Row]:
        """By arm, the pair of cells whose `places` follow from that of its first."""
        g, found = self.grouping, {}
        for arm, first in zip(g.arms, range(0, len(g.groups), len(g.waves)), strict=True):
            group, other = (g.groups[place] for place in places(first))
            if row := self.row("pairs", group=group, other=other):
                found[arm] = row
        return found

    @property
    def bias_sources(self) -> list[list[Row]]:
        """The items that share a source, together; without any, the one row of the whole factor."""
        sets = defaultdict(list)
        for row in self.rows("bias_sources"):
            sets[row["goes_with"], row["interacts"]].append(row)
        return list(sets.values())

    def items_judged(self, invariant: bool | None) -> list[str]:
        return [row["item"] for row in self.rows("verdicts", invariant=invariant) if row["item"] is not None]

    def groups_judged(self, comparable: bool | None) -> list[str]:
        return [self.grouping.called(row["group"]) for row in self.rows("comparable", comparable=comparable)]

    @property
    def total_bias(self) -> Row | None:
        """Worth stating only where some item is known to differ, or the verdict rests on the partial model."""
        flagged = any(row["item"] in self.item_names for row in self.grouping.rows("verdicts", invariant=False))
        return self.largest_effect(None) if flagged or self.outcome == "partial" else None

    @property
    def undecided_items(self) -> dict[str, list[str]]:
        """By cause: `disputed` anchors, a flag that the `misfit` check lifts, a `weak` flag, or a `missing` test."""
        causes = defaultdict(list)
        for row in self.rows("verdicts", invariant=None):
            if row["item"] is not None:
                causes[_WORDED_AS.get(row["cause"], "missing")].append(row["item"])
        return causes

    @property
    def outcome(self) -> str:
        """`invariant`, `partial`, `failed` or `undecided`: the cases that the wording tells apart."""
        if self.invariant is None:
            return "undecided"
        if self.invariant:
            return "invariant"
        return "partial" if self.compare_means else "failed"

    @property
    def steps(self) -> list[Row]:
        """The primary ladder's tests for this factor: its own, or with one factor those of the whole model."""
        where = {"item": None, **self.grouping.primary}
        return self.rows("tests", **where) or self.grouping.rows("tests", factor=None, **where)

    @property
    def rejected_only_when_mended(self) -> list[str]:
        """Steps that hold in the declared model and fail in the misfit check."""
        held = distinct((step for step in self.steps if step["flagged"] is False), "hypothesis")
        return [row["hypothesis"] for row in self.rows("misfit", item=None, flagged=True) if row["hypothesis"] in held]

    @property
    def differences(self) -> list[Row]:
        """The latent differences that the verdict allows, from the model that it rests on."""
        if not self.compare_means:
            return []
        basis = "scalar" if self.invariant else "partial"
        rows = self.rows("differences", basis="full-information") or self.rows("differences", basis=basis)
        return [row for row in rows if row["d"] is not None]

    def largest_effect(self, *items: str | None) -> Row | None:
        """Over these items and the focal groups. The item None is the total score."""
        field = "bias" if None in items else "dmacs"
        rows = [row for item in items for row in self.rows("effects", item=item) if row[field] is not None]
        return max(rows, key=lambda row: abs(row[field]), default=None)

    def verdict_rates(self, baseline: str | None = None) -> list[Row]:
        """The whole rule's error rates for the scale, or with `anchored` for the items."""
        where = {"level": "verdict", "baseline": baseline}
        rows = self.rows("calibration", **where) or self.grouping.rows("calibration", factor=None, **where)
        return [row for row in rows if row["fpr"] is not None]

    @property
    def alignment(self) -> Row | None:
        """Over all items and both kinds of parameter."""
        return self.row("alignment", item=None, parameter=None)

    @property
    def aligned_reference(self) -> str:
        """The group whose aligned mean is 0. Another stands in for a reference that could not be aligned."""
        first = self.row("latent", model="aligned")
        return first["group"] if first else self.grouping.reference

    @property
    def comparable_ranking(self) -> list[Row]:
        return [row for row in self.ranking if self.row("comparable", group=row["group"], comparable=True)]

    @property
    def ranking(self) -> list[Row]:
        """Aligned means, highest first."""
        means = [row for row in self.rows("latent", model="aligned") if row["mean"] is not None]
        return sorted(means, key=lambda row: -row["mean"])
