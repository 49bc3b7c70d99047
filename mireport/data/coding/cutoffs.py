"""Whether the file's answers add up to the total that a screening cutoff is meant for."""

from collections.abc import Iterator

import numpy as np

from mireport.data.coding.answers import Answers, Item
from mireport.data.coding.scores import spec_numbers
from mireport.data.reading.cells import as_text, code_and_words
from mireport.sample.responses import Scale, steps_as_codes
from mireport.spec.load import locate
from mireport.spec.phrases import listing, quoted
from mireport.spec.schema import Spec


def cutoff_problems(spec: Spec, answers: Answers) -> Iterator[str]:
    for factor, cutoff in spec.scale.cutoff.items():
        where, names = locate(spec, "scale", "cutoff", factor), spec.scale.items_of(factor)
        places = [place for place, item in enumerate(answers.items) if item.name in names]
        uncoded = [(answers.items[place], text) for place in places for text in _uncoded(answers, place)]
        if uncoded:
            item, text = uncoded[0]
            yield (
                f"{where}: a cutoff needs the scores that the scale's manual gives the answers, and the file does not "
                f"have them: {quoted(text)} in {item.name} was only put in order. Recode the answers as those scores."
            )
        elif answers.ordinal and (given := _file_codes(answers, [answers.items[place] for place in places])):
            lowest, highest = len(places) * min(given), len(places) * max(given)
            if not lowest < cutoff <= highest:
                yield (
                    f"{where}: in the file's codes the total of {factor} runs from {as_text(lowest)} to "
                    f"{as_text(highest)}, so a cutoff of {as_text(cutoff)} parts nobody. Give it for that sum."
                )


def turned_problems(spec: Spec, scale: Scale) -> Iterator[str]:
    """Codes such as 0, 1, 2 and 5 have no mirror image, so a turned item would get scores that the scale lacks."""
    gaps = np.diff(scale.codes)
    for factor in () if np.allclose(gaps, gaps[::-1]) else spec.scale.cutoff:
        trait = scale.traits.index(factor)
        if turned := [scale.items[item] for item in scale.members(trait) if scale.signs_on(trait)[item] < 0]:
            yield (
                f"{locate(spec, 'scale', 'cutoff', factor)}: the answers' codes are unevenly spaced, so the total of "
                f"{factor} needs every item keyed one way. Correct scale.reverse for {listing(turned)}."
            )


def _uncoded(answers: Answers, place: int) -> Iterator[str]:
    """The item's answers that were given a number which the file does not hold. No and yes are 0 and 1 anyway."""
    item = answers.items[place]
    if answers.ordinal and answers.codes.tolist() != [0, 1]:
        for text, code in zip(item.written.values(), _file_codes(answers, [item]), strict=True):
            written = (code_and_words(text) or spec_numbers([text]))[0]
            if not np.isclose(written, code):
                yield text


def _file_codes(answers: Answers, items: list[Item]) -> list[float]:
    """Of these ordinal items' answers, without reverse keys."""
    steps = [step if item.mirror is None else item.mirror - step for item in items for step in item.written]
    return steps_as_codes(np.array(steps), answers.codes).tolist()
