"""Any small table and spec ends in a report or in a refusal."""

import numpy as np
import pytest

from mireport.cli.app import main
from mireport.data.prepare import prepare
from mireport.data.starter.write import write_starter
from mireport.errors import InputError
from mireport.spec.load import load_spec
from tests.inputs.judge import parse
from tests.inputs.random_study import write_random_study


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("first", range(0, 300, 50))
def test_what_is_prepared_can_be_modelled_and_no_row_goes_uncounted(tmp_path, first):
    usable = 0
    for seed in range(first, first + 50):
        path = write_random_study(seed, tmp_path)
        try:
            write_starter(tmp_path / "data.csv", tmp_path / f"starter{seed}.yaml")
            dataset = prepare(load_spec(path))
        except InputError:
            continue
        usable += 1
        for grouping in dataset.groupings:
            responses = grouping.responses
            assert len(responses.groups) > 1, seed
            asked = (answers[:, ~np.isnan(answers).all(axis=0)] for answers in responses.answers)
            assert all(answers.size and (np.nanstd(answers, axis=0) > 0).all() for answers in asked), seed
            assert not responses.scale.ordinal or responses.categories.counts.min() > 1, seed
            if not responses.paired and responses.sizes.sum() < dataset.source["rows"]:
                assert any(notice.message.startswith("Left out") for notice in grouping.notices), seed
    assert 10 <= usable < 50


@pytest.mark.parametrize("seed", [*range(16), 37])
def test_run_ends_in_a_report_or_a_refusal(tmp_path, seed, capsys):
    status = main(["run", str(write_random_study(seed, tmp_path)), "--out", str(tmp_path / "out")])
    assert status in (0, 2), capsys.readouterr().err
    if status == 0:
        assert parse((tmp_path / "out" / "results.json").read_text("utf-8"))["verdicts"]
        assert (tmp_path / "out" / "report.html").stat().st_size
    else:
        assert capsys.readouterr().err and not (tmp_path / "out").exists()
