"""The columns that look like a survey design, for a user to confirm."""

import re
from collections.abc import Sequence

import numpy as np

from mireport.data.reading.table import Column, Table

_FEWEST_CLUSTERS = 10
_WEIGHT = re.compile(r"weight|wgt|wght|gewicht|^wt|wt$|^[pv]?w$", re.I)
_OTHER_WEIGHT = re.compile(r"body|birth|\bkg|_kg|pounds|lbs|bmi|^bmx|rep(l|_?w)|fstr|fstur|brr|jackknife", re.I)
_WEIGHT_LABEL = re.compile(r"(sampl|survey|design|exam|interview|final|stratif|analy|student|person)\w* .*weight", re.I)
_STRATUM = re.compile(r"strat(um|a|\b|_)|stra$|ststr$|^jk.?zone$", re.I)
_UNIT = re.compile(r"psu|cluster|^jk.?rep$", re.I)  # a stratum may hold only two
_INSTITUTION = re.compile(
    r"^(id)?_?(school|sch|class|clinic|hospital|site|team|household|hh|family)_?(id|no)?$|schid$", re.I
)


def design_candidates(table: Table, columns: Sequence[Column]) -> dict[str, list[Column]]:
    """By the key under data, the likeliest first."""
    weights = [column for column in columns if column.name == table.weight or _is_weight(column)]
    recurring = [column for column in columns if 2 <= len(column.values) <= len(table) / 1.5]
    strata = [column for column in recurring if _called(_STRATUM, column)]
    units = [column for column in recurring if _called(_UNIT, column) and not _called(_STRATUM, column)]
    units += [
        column
        for column in recurring
        if _INSTITUTION.search(column.name.strip()) and len(column.values) >= _FEWEST_CLUSTERS
    ]
    weights.sort(key=lambda column: column.name != table.weight)
    return {key: found for key, found in (("weights", weights), ("cluster", units), ("strata", strata)) if found}


def is_only_design(column: Column) -> bool:
    """Unlike a school, it would make no sense as a grouping or an item."""
    return bool(_UNIT.search(column.name) or _STRATUM.search(column.name)) and not re.search(
        "cluster", column.name, re.I
    )


def _called(pattern: re.Pattern[str], column: Column) -> bool:
    return bool(pattern.search(column.name.strip()) or pattern.search(column.label or ""))


def _is_weight(column: Column) -> bool:
    named = _WEIGHT.search(column.name.strip()) or _WEIGHT_LABEL.search(column.label or "")
    if not named or _called(_OTHER_WEIGHT, column):
        return False
    numbers = np.fmax(column.numbers("."), column.numbers(","))
    numbers = numbers[~np.isnan(numbers)]
    like_answers = len(numbers) <= 12 and (numbers % 1 == 0).all() and numbers.max(initial=0) <= 99
    return len(numbers) >= max(2, len(column.values) - 2) and numbers.min() >= 0 and not like_answers
