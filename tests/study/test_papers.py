from importlib.resources import files

from benchmarks.papers import koziol_cells, of_durso


def test_the_study_gives_each_of_koziol_and_bovairds_rates(simulate):
    rates = simulate(files("mireport.specs") / "studies" / "koziol-bovaird.yaml", "--replications", "1")
    cells = koziol_cells(rates)
    assert len(cells) == 300
    assert cells.rate.notna().all()
    assert (cells.rate[cells.published == 1] == 1).all()


def test_each_of_dursos_tests_is_one_row_of_the_rates(write_study, simulate):
    analysis = {"methods": ["ccfa", "grm", "lor"], "baselines": "constrained"}
    ours = of_durso(simulate(write_study(analysis=analysis, replications=1))).query("outcome == 'false_positive'")
    assert {"ccfa chisq", "grm lrt", "lor delta_r2"} <= set(ours.test)
    assert not ours.duplicated(["level", "hypothesis", "test"]).any()
