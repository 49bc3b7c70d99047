import math

import lxml.html
import pytest
from pypdf import PdfReader
from scipy.special import ndtr, ndtri

from mireport.calibration.rates import Rate
from mireport.study.conditions import conditions_of
from mireport.study.load import load_study
from mireport.study.rates import CONVERGENCE, FALSE_POSITIVE, SCALE_VERDICT, TRUE_POSITIVE
from mireport.study.report.write import summary_text
from mireport.study.results import StudyResults
from mireport.study.sample_size import needs_of
from mireport.study.simulate import plan_of

SIZES = [400, 100, 200, 800]


@pytest.fixture
def with_power(write_study):
    """Results in which the scale's verdict has these powers, from the smallest groups to the largest."""

    def results(powers, failed=0):
        study = load_study(write_study({"group_sizes": SIZES, "threshold_dif": {"share": [0, 0.2], "size": 0.3}}))
        rates = {}
        for condition in conditions_of(study):
            power, size = powers[sorted(SIZES).index(condition.sizes[0])], condition.sizes[0]
            outcome, rate = (TRUE_POSITIVE, power) if condition.threshold_dif.share else (FALSE_POSITIVE, size / 1e4)
            rates[condition] = {
                (SCALE_VERDICT, outcome): Rate(rate, rate, rate, 1000 - failed, failed),
                (SCALE_VERDICT, CONVERGENCE): Rate(1 - failed / 1000, 0, 1, 1000, 0),
            }
        return StudyResults(study, plan_of(study), rates, {})

    return results


def test_the_size_for_a_z_test_is_found(with_power):
    (need,) = needs_of(with_power([ndtr(0.16 * math.sqrt(size) - 1.96) for size in sorted(SIZES)]))
    exact = ((ndtri(0.8) + 1.96) / 0.16) ** 2
    assert need.estimate == (10 * math.ceil(exact / 10),) * 2 == (310, 310)
    assert (need.reached, need.condition.sizes, need.false_positives.rate) == (True, (400, 400), 0.04)


@pytest.mark.parametrize(
    ("powers", "failed", "words"),
    [
        ([0.5, 0.81, 0.79, 1.0], 0, "Groups of 2 × 800 are the smallest"),
        ([0.9, 1.0, 1.0, 1.0], 0, "Fewer people may do"),
        ([0.1, 0.2, 0.3, 0.7], 0, "The largest groups simulated, 2 × 800, do not find"),
        ([0.9, 0.9, 0.9, 0.9], 200, "Too many samples failed to say"),
    ],
)
def test_the_answer_claims_no_more_than_the_curve(with_power, powers, failed, words):
    assert words in " ".join(summary_text(with_power(powers, failed)).split())


def test_every_format_is_written_and_names_stay_text(write_study, simulate, tmp_path):
    names = {"=1+1": 0.7, "<b>$x$": 0.6}
    grid = {"loadings": names, "group_sizes": [100, [400, 400]], "threshold_dif": {"size": 1}}
    study = write_study(grid, replications=3, title="A <i>plan</i>", analysis={"methods": "ccfa", "baselines": []})
    rates = simulate(study, formats="html,pdf,docx,tex")
    assert set(rates.loadings) == {"'=1+1", "<b>$x$"}
    assert {path.suffix for path in tmp_path.glob("out/report.*")} == {".html", ".pdf", ".docx", ".tex"}
    first_page = " ".join(PdfReader(tmp_path / "out" / "report.pdf").pages[0].extract_text().split())
    assert "A <i>plan</i>" in first_page
    assert "loadings <b>$x$" in first_page
    assert "with 80% power" in first_page


def test_no_two_columns_of_rates_have_the_same_head(write_study, simulate, tmp_path):
    simulate(write_study({"items": [3, 5]}, replications=1), formats="html")  # three items have no configural fit
    tables = []
    for head in lxml.html.parse(tmp_path / "out" / "report.html").xpath("//*[@id='appendix']//thead"):
        methods, criteria = (
            [cell.text_content().strip() for cell in row for _ in range(int(cell.get("colspan", 1)))] for row in head
        )
        tables.append(list(zip(methods, criteria, strict=True))[2:])
    assert all(len(set(columns)) == len(columns) for columns in tables)
    assert {("CCFA WLSMV", "Δχ²"), ("CCFA WLSR", "Δχ²")} <= set(tables[0])
    assert tables[-1] == [("CCFA WLSMV", model) for model in ("Configural", "Metric", "Scalar")]
