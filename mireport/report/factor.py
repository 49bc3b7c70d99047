"""What the templates ask of one factor in one grouping."""

from collections import defaultdict
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from mireport.report.conclusions import Conclusions
from mireport.report.names import SECOND_ORDER_LEVELS
from mireport.report.rows import distinct
from mireport.results import Row

if TYPE_CHECKING:
    from mireport.report.grouping import Grouping

# How the report words an undecided item's cause. With any other, a test is missing.
_WORDED_AS = {"most-flagged": "disputed", "rival-anchors": "disputed", "misfit": "misfit", "borderline": "weak"}


class Factor:
    def __init__(self, grouping: "Grouping", name: str) -> None:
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
        """From the first wave to the last. Results without `arm_changes` have it only in each arm's own SD."""
        own = {row["group"]: row for row in self.change.rows("arm_changes")}
        return own or self._between_cells(lambda first: (first + len(self.grouping.waves) - 1, first))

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
