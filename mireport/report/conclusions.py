"""One factor's conclusions, as templates, tables and figures ask for them."""

from typing import TYPE_CHECKING

from mireport.results import Row

if TYPE_CHECKING:
    from mireport.report.factor import Factor


class Conclusions:
    """False for results that were stored without any."""

    def __init__(self, factor: "Factor") -> None:
        self._factor = factor
        self.rows: list[Row] = factor.rows("conclusions")
        self.found = [row for row in self.rows if row["finding"]]
        self.ranks: list[Row] = factor.rows("ranks")
        self.pairs: list[Row] = factor.rows("pairs")

    def __bool__(self) -> bool:
        return bool(self.rows)

    @property
    def item_names(self) -> list[str]:
        """Those that imply a difference."""
        return [item for item in self._factor.item_names if self._factor.rows("implied", item=item)]

    @property
    def unfound(self) -> dict[str | None, list[Row]]:
        """The rows without a finding, by cause."""
        causes = dict.fromkeys(row["cause"] for row in self.rows if not row["finding"])
        return {cause: self._factor.rows("conclusions", finding=None, cause=cause) for cause in causes}

    @property
    def compared(self) -> list[Row]:
        """Each pair of groups that has a finding."""
        return self.pairs or self.found

    @property
    def differing(self) -> list[Row]:
        """Among many groups, only the pairs that differ after allowing for their number."""
        if self._factor.grouping.many and self.pairs:
            return [pair for pair in self.pairs if pair["ordered"]]
        return [row for row in self.compared if row["finding"] in ("higher", "lower")]

    def largest(self, field: str) -> Row | None:
        """Over the focal groups; None if any of them lacks the value."""
        complete = all(row[field] is not None for row in self.found)
        return max(self.found, key=lambda row: row[field], default=None) if complete else None

    @property
    def bias_trivial(self) -> bool:
        return bool(self.found) and all(row["bias_trivial"] for row in self.found)

    def relevance(self, item: str) -> str:
        """An item matters if it does in any focal group, and is negligible only if it is in all."""
        shown = {row["relevance"] for row in self._factor.rows("implied", item=item)}
        return "matters" if "matters" in shown else "negligible" if shown == {"negligible"} else "unclear"

    def items_that(self, relevance: str) -> list[str]:
        return [item for item in self.item_names if self.relevance(item) == relevance]

    @property
    def focal_pairs(self) -> list[Row]:
        """Those that `rows` do not hold."""
        return [pair for pair in self.pairs if pair["other"] != self._factor.grouping.reference]

    def below(self, group: str) -> list[str]:
        """The groups that this one is shown to lie above, the highest first."""
        lower = {pair["other"] for pair in self._factor.rows("pairs", group=group, finding="higher", ordered=True)}
        lower |= {pair["group"] for pair in self._factor.rows("pairs", other=group, finding="lower", ordered=True)}
        return [rank["group"] for rank in self.ranks if rank["group"] in lower]

    @property
    def rival_anchors(self) -> list[Row]:
        """Each set, for the focal group on which the sets disagree most."""

        def disagreement(rows: list[Row]) -> float:
            values = [row["d"] for row in rows if row["d"] is not None]
            return max(values, default=0) - min(values, default=0)

        by_group = [self._factor.rows("rival_anchors", group=row["group"]) for row in self.found]
        return max(by_group, key=disagreement, default=[])

    @property
    def most_changed(self) -> Row | None:
        """The group whose share at or over the cutoff the bias changes most."""
        rows = [row for row in self._factor.rows("cutoffs")[1:] if row["change"] is not None]
        return max(rows, key=lambda row: abs(row["change"]), default=None)

    @property
    def worst_violation(self) -> Row | None:
        """The simulated bias under which the finding was wrong most often."""
        violated = [row for row in self._factor.rows("conclusion_rates") if row["violation"]]
        return max(violated, key=lambda row: row["wrong"], default=None)
