"""One grouping's loading pattern, as templates, tables and the R script ask for it."""

from typing import TYPE_CHECKING

from mireport.report.short_names import short_names

if TYPE_CHECKING:
    from mireport.report.grouping import Grouping


class Pattern:
    """False for correlated factors that share no item."""

    def __init__(self, g: "Grouping") -> None:
        declared, short = g.results.spec["scale"], short_names(g.results)
        homes = {row["item"]: row["factor"] for row in g.rows("items")}
        self.items_of = {
            factor: [name for item in items for name in (item, short.get(item, "")) if name in homes]
            for factor, items in declared["factors"].items()
        }
        self.orthogonal: list[str] = declared["orthogonal"]
        self.second_order: dict[str, list[str]] = declared["second_order"]
        self.reported = list(dict.fromkeys(homes.values()))
        self.side_factors = [factor for factor in self.items_of if factor not in self.reported]
        # By factor, the items that load on it and are reported under another.
        further = {factor: [item for item in items if homes[item] != factor] for factor, items in self.items_of.items()}
        self.further = {factor: items for factor, items in further.items() if items}

    def __bool__(self) -> bool:
        return bool(self.further or self.orthogonal or self.second_order)

    def held_at_zero(self, items: list[str]) -> list[str]:
        """The other factors of these items, whose mean differences a conclusion from them counts as bias."""
        return [factor for factor, further in self.further.items() if {*further} & {*items}]
