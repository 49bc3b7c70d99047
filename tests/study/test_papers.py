from importlib.resources import files

from benchmarks.papers import koziol_cells


def test_the_study_gives_each_of_koziol_and_bovairds_rates(simulate):
    rates = simulate(files("mireport.specs") / "studies" / "koziol-bovaird.yaml", "--replications", "1")
    cells = koziol_cells(rates)
    assert len(cells) == 300
    assert cells.rate.notna().all()
    assert (cells.rate[cells.published == 1] == 1).all()
