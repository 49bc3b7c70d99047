"""`data.weights`, `data.cluster` and `data.strata`: how the people were sampled."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from mireport.data.coding.scores import find_decimal
from mireport.data.reading.cells import key
from mireport.data.reading.table import Column, Table, refuse
from mireport.errors import InputError, Notice
from mireport.sample.people import People, SurveyDesign, variance_df
from mireport.sample.responses import Responses
from mireport.spec.load import locate
from mireport.spec.phrases import counted, in_spec, listing, quoted
from mireport.spec.schema import Spec

_NONE = -1
_UNIT = {"cluster": "cluster", "strata": "stratum"}
_EXTREME = 10  # times the group's mean weight
_COSTLY = 3  # the factor by which unequal weights raise a variance (Kish, 1965)
_FEW_DF = 10
_HEAVY = 1 / 3  # of a group's weight in one cluster


@dataclass(frozen=True)
class Survey:
    design: SurveyDesign | None  # of every person. One who is not analysed has stand-in values
    reading: dict[str, str | None]  # the columns as the file names them, and the weights' decimal mark
    notices: tuple[Notice, ...] = ()


def refuse_undeclared_weight(spec: Spec, table: Table) -> None:
    if table.weight and spec.data.weights is None:
        raise InputError(
            f"{locate(spec, 'data')}: {table.name} was saved with the weight {quoted(table.weight)} switched on. "
            f"To use it as a sampling weight, add under data: `weights: {in_spec(table.weight)}`. To count each row "
            "once, as one person, add `weights: none`."
        )


def read_survey(spec: Spec, table: Table, columns: dict[str, Column], rows: np.ndarray, analysed: np.ndarray) -> Survey:
    """From the whole file, whose other rows keep their clusters in the design.

    `rows` (waves, people) are each person's in `table`, or -1. `analysed` (people,) says who needs a design.
    """
    named = {name: columns[column] for name, column in spec.data.design_columns.items()}
    if not named:
        return Survey(None, {})
    reading: dict[str, str | None] = {name: column.name for name, column in named.items()}
    people, weights = _PeopleInFile(spec, table, rows, analysed), np.ones(rows.shape[1])
    if "weights" in named:
        reading["decimal"] = decimal = spec.data.decimal or find_decimal(table, [named["weights"]], people.own_rows)
        weights = people.weights(named["weights"], decimal)
    if set(named) == {"weights"}:
        return Survey(SurveyDesign(weights), reading)

    units = {name: _units(spec, column) for name, column in named.items() if name != "weights"}
    of_people = {name: people.one_value(named[name], own, _UNIT[name]) for name, own in units.items()}
    if "cluster" not in units:  # each person is one
        repeated = spec.repeated
        ids = columns[repeated.id] if repeated and repeated.column and repeated.id else None
        units["cluster"] = ids.as_ids() if ids else np.arange(len(table))
        of_people["cluster"] = np.where(rows == _NONE, _NONE, units["cluster"][rows]).max(axis=0)
    strata = units.get("strata", np.zeros(len(table), int))
    width = units["cluster"].max() + 1
    own = (of_people.get("strata", 0) * width + of_people["cluster"]).astype(np.int64)
    every = np.union1d((strata * width + units["cluster"])[(strata >= 0) & (units["cluster"] >= 0)], own[analysed])
    cluster = np.where(analysed, np.searchsorted(every, own), 0)
    design = SurveyDesign(weights, cluster, every // width if "strata" in named else None)
    _refuse_without_variance(table, named, design.take(analysed), people.own_rows)
    return Survey(design, reading, tuple(_lone_clusters(named, design.take(analysed))))


@dataclass(frozen=True)
class _PeopleInFile:
    spec: Spec
    table: Table
    rows: np.ndarray  # (waves, people)
    analysed: np.ndarray

    @property
    def own_rows(self) -> np.ndarray:
        return np.setdiff1d(self.rows[:, self.analysed], [_NONE])

    def weights(self, column: Column, decimal: str) -> np.ndarray:
        numbers, absent = column.numbers(decimal), _absent(self.spec, column, decimal)
        for faulty, fault in ((~np.isfinite(numbers), "is not a number"), (numbers < 0, "is negative")):
            rows = self.own_rows[column.spread(faulty & ~absent, False)[self.own_rows]]
            if len(rows):
                raise InputError(
                    f"{self.table.where(column, rows)}: the weight {quoted(column.texts[column.codes[rows[0]]])} "
                    f"{fault}. A weight is a number of 0 or more; 0 leaves the row out."
                )
        weights = self.one_value(column, column.spread(np.where(absent, _NONE, numbers), _NONE), "weight")
        return np.where(self.analysed, weights / weights[self.analysed].max(initial=np.finfo(float).tiny), 1)

    def one_value(self, column: Column, of_rows: np.ndarray, what: str) -> np.ndarray:
        """(people,), from values that are -1 where there is none. A long file may give it in one of a person's rows."""
        found = np.where(self.rows == _NONE, _NONE, of_rows[self.rows])
        value = found.max(axis=0)
        if (lacking := self.analysed & (value == _NONE)).any():
            rows = np.setdiff1d(self.rows[:, lacking], [_NONE])
            fix = "Fill it in, or give 0 to leave the row out" if what == "weight" else "Fill it in"
            raise InputError(
                f"{self.table.where(column, rows)}: the {what} is missing for "
                f"{counted(int(lacking.sum()), 'person', 'people')} with answers. {fix}, or choose the rows that "
                "belong to the sample with data.keep."
            )
        if (torn := self.analysed & (~np.isclose(found, value, 1e-9, 0) & (found != _NONE)).any(axis=0)).any():
            rows = np.setdiff1d(self.rows[:, torn.argmax()], [_NONE])
            example = "the pair's mean weight" if self.spec.pairs else "the survey's longitudinal weight"
            example = example if what == "weight" else "that in which they were sampled"
            raise InputError(
                f"{self.table.where(column, rows)}: these rows have the same id, but not the same {what} "
                f"({counted(int(torn.sum()), 'such id')}). Rows that are analysed together need one: {example}."
            )
        return value


def _absent(spec: Spec, column: Column, decimal: str = ".") -> np.ndarray:
    """Per value. A missing code counts only if it lies far outside the rest: 9 is often a cluster, or a weight."""
    codes = set(map(key, spec.data.missing_codes))
    declared, numbers = np.array([name in codes for name in column.keys], bool), column.numbers(decimal)
    others = numbers[~declared & np.isfinite(numbers)]
    among_others = (numbers >= others.min(initial=0)) & (numbers <= 2 * others.max(initial=0))
    return column.blank | (declared & ~among_others)


def _units(spec: Spec, column: Column) -> np.ndarray:
    """Per row, a number for its cluster or stratum; -1 for none."""
    return np.where(column.spread(_absent(spec, column), True), _NONE, column.as_ids())


def _refuse_without_variance(table: Table, named: dict[str, Column], design: SurveyDesign, rows: np.ndarray) -> None:
    if len(rows) and "cluster" in named and len(np.unique(np.asarray(design.cluster))) < 2:
        raise InputError(
            f"{table.where(named['cluster'], rows)}: everyone is in a single cluster, and a variance between clusters "
            "needs at least two. Name the column of the units that were sampled, or remove data.cluster."
        )
    if len(rows) and design.stratum_of_cluster is not None and np.bincount(design.stratum_of_cluster).max() < 2:
        raise InputError(
            f"{table.where(named['strata'], rows)}: every stratum has a single "
            f"{'cluster' if 'cluster' in named else 'person'}, so there is no variance within strata. Check that "
            "data.strata names the larger units, or remove it."
        )


def _lone_clusters(named: dict[str, Column], design: SurveyDesign) -> Iterator[Notice]:
    if design.stratum is None or design.stratum_of_cluster is None:
        return
    held = np.unique(design.stratum)
    if lone := int((np.bincount(design.stratum_of_cluster)[held] == 1).sum()):
        message = (
            f"In {lone:,} of the {len(held):,} strata of {named['strata'].name} there is only one "
            f"{'cluster' if 'cluster' in named else 'person'}. Such a stratum is compared with the whole sample in "
            "place of itself, and adds no degrees of freedom. That is conservative: standard errors are somewhat too "
            "large. Joining it to a similar stratum avoids that."
        )
        yield Notice("stratum-one-cluster", message, prominent=lone > len(held) / 5)


def check_groups(spec: Spec, responses: Responses) -> list[Notice]:
    """What the design means for these groups. One that lies in a single cluster is refused."""
    groups = {
        label: people.take(people.answering)
        for label, people in zip(responses.groups, responses.people, strict=True)
        if people.design
    }
    refuse(
        f"{locate(spec, 'data', 'cluster')}: all of {label} lies in a single cluster of the column "
        f"{quoted(str(spec.data.cluster))}, so its sampling error cannot be estimated. Leave it out with data.keep; "
        "or, if the clusters are themselves what you compare, remove data.cluster."
        for label, people in groups.items()
        if people.design and people.design.cluster is not None and len(np.unique(people.design.cluster)) < 2
    )
    notices = []
    spread = {label: (people.weights.max(), np.mean(people.weights**2)) for label, people in groups.items()}
    if extreme := [
        f"{label} (the largest is {largest:.1f} times the mean, and its {len(groups[label]):,} people count as "
        f"{len(groups[label]) / cost:,.0f})"
        for label, (largest, cost) in spread.items()
        if largest > _EXTREME or cost > _COSTLY
    ]:
        message = (
            f"The weights are extreme in {listing(extreme, 4)}. They were used as they are. A few people then decide "
            "much, and tests are less accurate: check the weights, and see whether trimming them changes the result."
        )
        notices.append(Notice("extreme-weights", message, prominent=True))
    if few := [f"{label} ({df:.0f})" for label, people in groups.items() if (df := variance_df([people])) < _FEW_DF]:
        message = (
            f"The design leaves fewer than {_FEW_DF} degrees of freedom in {listing(few, 6)}. Tests and intervals "
            "allow for that, but only roughly, and a test that finds nothing says little."
        )
        notices.append(Notice("few-clusters", message, prominent=True))
    if heavy := [f"{label} ({share:.0%})" for label, people in groups.items() if (share := _largest(people)) > _HEAVY]:
        message = f"One cluster has much of the weight of {listing(heavy, 6)}, so tests and intervals are only rough."
        notices.append(Notice("dominant-cluster", message, prominent=True))
    return notices


def _largest(people: People) -> float:
    """The share of the heaviest cluster."""
    if people.design is None or people.design.cluster is None:
        return 0.0
    return float(np.bincount(people.design.cluster, people.weights).max() / len(people))
