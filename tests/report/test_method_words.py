"""Each method of the registry has words of its own."""

import pytest

from mireport.battery.methods import METHODS
from mireport.report import names
from mireport.wording.suitability import JUDGES


@pytest.mark.parametrize("words", [names.METHODS, names.METHODS_IN_PROSE, names.SHORT_METHODS, names.SOURCES, JUDGES])
def test_every_method_is_named_cited_and_judged(words):
    assert set(words) - {"alignment"} == set(METHODS)


def test_the_method_paragraph_describes_every_ladder():
    polychoric = {"ccfa", "ccfa-wu"}  # sections/method.html.j2 has their sentences
    assert {name for name, method in METHODS.items() if method.steps} == polychoric | set(names.LIKELIHOOD_MODELS)
