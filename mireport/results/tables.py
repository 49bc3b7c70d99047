"""Which record type makes which table, and how records become the flat rows that are stored."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import fields
from operator import attrgetter
from typing import Any, NamedTuple

from mireport.results.records import base_model, calibration, conclusions, consequences, designs, ladders, sample
from mireport.results.records.base import Fields, TableRecord

Row = dict[str, Any]  # a record as it is stored: flat, with its grouping, of plain JSON values
Tables = dict[str, list[Row]]

RECORD_TYPES: dict[str, type[TableRecord]] = {
    "analyses": sample.AnalysisRecord,
    "guides": sample.GuideRecord,
    "methods": sample.MethodRecord,
    "samples": sample.SampleRecord,
    "survey": sample.SurveyRecord,
    "items": sample.ItemRecord,
    "categories": sample.CategoryRecord,
    "findings": sample.FindingRecord,
    "fits": ladders.FitRecord,
    "tests": ladders.TestRecord,
    "method_verdicts": ladders.MethodVerdictRecord,
    "latent": ladders.LatentRecord,
    "estimates": ladders.EstimateRecord,
    "group_fits": base_model.GroupFitRecord,
    "reliability": base_model.ReliabilityRecord,
    "residuals": base_model.ResidualRecord,
    "modifications": base_model.ModificationRecord,
    "misfit": base_model.MisfitRecord,
    "anchors": consequences.AnchorRecord,
    "releases": consequences.ReleaseRecord,
    "partial_fits": consequences.PartialFitRecord,
    "partial_tests": consequences.PartialTestRecord,
    "effects": consequences.EffectRecord,
    "curves": consequences.CurveRecord,
    "differences": consequences.DifferenceRecord,
    "contrasts": consequences.ContrastRecord,
    "comparable": designs.ComparableRecord,
    "alignment": designs.AlignmentRecord,
    "alignment_cells": designs.AlignmentCellRecord,
    "dropout": designs.DropoutRecord,
    "arm_changes": designs.ArmChangeRecord,
    "bias_sources": designs.BiasSourceRecord,
    "conclusions": conclusions.ConclusionRecord,
    "implied": conclusions.ImpliedRecord,
    "pairs": conclusions.PairRecord,
    "ranks": conclusions.RankRecord,
    "rival_anchors": conclusions.RivalAnchorRecord,
    "cutoffs": conclusions.CutoffRecord,
    "conclusion_rates": conclusions.ConclusionRateRecord,
    "verdicts": consequences.VerdictRecord,
    "calibration": calibration.CalibrationRecord,
    "recommendations": calibration.RecommendationRecord,
    "departures": sample.DepartureRecord,
    "notices": sample.NoticeRecord,
}
_OF_THE_STUDY = {"departures"}  # the same in every grouping


class _Column(NamedTuple):
    name: str
    annotation: Any
    attribute: str  # dotted, for the fields of a field


def _columns(kind: Any, prefix: str = "") -> Iterator[_Column]:
    for field in fields(kind):
        if isinstance(field.type, type) and issubclass(field.type, Fields):
            yield from _columns(field.type, f"{prefix}{field.name}.")
        else:
            yield _Column(field.name, field.type, prefix + field.name)


def _column_types(table: str) -> dict[str, Any]:
    declared = {column.name: column.annotation for column in _columns(RECORD_TYPES[table])}
    return declared if table in _OF_THE_STUDY or "grouping" in declared else {"grouping": str} | declared


COLUMN_TYPES = {table: _column_types(table) for table in RECORD_TYPES}
COLUMNS = {table: tuple(types) for table, types in COLUMN_TYPES.items()}

_TABLE_OF = {kind: table for table, kind in RECORD_TYPES.items()}
_GETTERS = {kind: {column.name: attrgetter(column.attribute) for column in _columns(kind)} for kind in _TABLE_OF}


def rows_by_table(records: Iterable[TableRecord], grouping: str | None = None) -> Tables:
    """Every table, with the rows of those records that are of its type, in their order."""
    tables: Tables = {table: [] for table in RECORD_TYPES}
    for record in records:
        table = _TABLE_OF[type(record)]
        row: Row = dict.fromkeys(COLUMNS[table])
        for name, get in _GETTERS[type(record)].items():
            row[name] = _plain(get(record))
        if grouping is not None and "grouping" in row:
            row["grouping"] = grouping
        tables[table].append(row)
    return tables


def _plain(value: Any) -> Any:
    """NumPy's scalars as Python's, and NaN and the infinities as None."""
    value = value.item() if hasattr(value, "item") else value
    return None if isinstance(value, float) and not math.isfinite(value) else value
