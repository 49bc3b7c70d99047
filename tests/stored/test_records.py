import json
from dataclasses import FrozenInstanceError

import numpy as np
import pytest

from mireport.results import COLUMNS, rows_by_table
from mireport.results.records.base_model import GroupFitRecord
from mireport.results.records.ladders import FitFields
from mireport.results.records.sample import DepartureRecord, NoticeRecord
from mireport.results.schema import results_schema


def test_a_misspelt_field_is_an_error():
    with pytest.raises(TypeError, match="rmsae"):
        FitFields(converged=True, rmsae=0.1)


def test_records_are_frozen_and_made_by_keyword():
    with pytest.raises(TypeError):
        DepartureRecord("criteria.alpha", "0.05", "0.01")
    with pytest.raises(FrozenInstanceError):
        FitFields(converged=True).converged = False


def test_a_row_is_flat_and_plain_and_has_its_grouping():
    fit = FitFields(converged=np.True_, chisq=np.float32(1.5), df=np.int64(2), p=np.nan, tli=np.array(np.inf))
    (row,) = rows_by_table([GroupFitRecord(group="Male", fit=fit)], "gender")["group_fits"]
    assert tuple(row) == COLUMNS["group_fits"]
    given = {name: value for name, value in row.items() if value is not None}
    assert json.dumps(given) == '{"grouping": "gender", "group": "Male", "chisq": 1.5, "df": 2, "converged": true}'


def test_records_of_the_whole_study_have_no_grouping():
    records = [DepartureRecord(key="k", lab="a", study="b"), NoticeRecord(code="c", message="m", stage="data")]
    tables = rows_by_table(records)
    assert "grouping" not in tables["departures"][0]
    assert tables["notices"][0]["grouping"] is None


def test_the_schema_has_every_table_and_column():
    schema = json.loads(results_schema())
    for table, columns in COLUMNS.items():
        record = schema["$defs"][schema["properties"][table]["items"]["$ref"].rsplit("/", 1)[1]]
        assert tuple(record["required"]) == columns
        assert record["additionalProperties"] is False
