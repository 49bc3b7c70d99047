"""Groups or waves whose answers are coded differently, which would pass for a difference between them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, islice, permutations

import numpy as np
from scipy.special import ndtr, ndtri

from mireport.data.coding.answers import Answers
from mireport.data.coding.direction import Correlations
from mireport.data.grouping.selection import Comparison, answering
from mireport.data.reading.cells import as_text
from mireport.data.reversals import reversals
from mireport.spec.phrases import in_spec, listing
from mireport.spec.schema import Spec

_MOST_ROWS = 5000  # of a group; more add nothing
_SLIPS = 0.002  # this share of a group's answers may be typing errors outside its range
# How many times smaller a group's spread may truly be than the other's. Both cannot be the narrower one.
_NARROWER = np.array([1, 1.6])
# In people who should have answered beyond a group's range, where none did; the chance of that is about e^-people.
_MISSED_AT_ONE_END, _MISSED_AT_BOTH_ENDS, _MISSED_ON_ONE_ITEM = 12, 3, 12


@dataclass(frozen=True)
class _Range:
    label: str
    low: float
    high: float
    below: np.ndarray  # the people missed there, by _NARROWER
    above: np.ndarray


def coding_differences(spec: Spec, answers: Answers, comparison: Comparison) -> Iterator[str]:
    """scale.categories vouches that a code means the same for everyone."""
    samples = [sample for sample in comparison.samples if answering(sample.answers).sum() >= comparison.min_size]
    if spec.scale.categories or len(samples) < 2:
        return
    steps = {sample.label: sample.answers[:: -(-len(sample.answers) // _MOST_ROWS)] for sample in samples}
    codes = {label: answers.as_in_file(own) for label, own in steps.items()}
    # Partners may truly differ in opposite directions, as in who does the housework.
    blocks = [] if comparison.partners else comparison.blocks(samples)
    waves = [pair for own in blocks for pair in combinations([wave.label for wave in own], 2)]
    recode = f"Recode the file so that a code is the same answer in every {comparison.unit}"
    vouch = "If the codes do mean the same, say so by listing them all in scale.categories"

    def faults(factor: str) -> Iterator[str]:
        members = [place for place, item in enumerate(answers.items) if item.factor == factor]
        for places in (members, *([place] for place in members)):
            if pair := _unlike_ranges({label: own[:, places] for label, own in codes.items()}):
                subject = answers.items[places[0]].name if len(places) == 1 else f"the items of {factor}"
                used = np.unique(np.concatenate([own[:, places] for own in codes.values()]))
                escape = in_spec([as_text(code) for code in used[~np.isnan(used)]])
                spans = (f"from {as_text(one.low)} to {as_text(one.high)} in {one.label}" for one in pair)
                yield (
                    f"the codes of {subject} range {listing(spans)}, and stop too abruptly for a true difference. "
                    f"{recode}, or add a code that means no answer to data.missing_codes. "
                    f"{vouch}{f': {escape}' if answers.ordinal else ''}."
                )
        for first, second in waves:
            if _opposed(codes[first][:, members], codes[second][:, members]):
                yield (
                    f"people who score high on {factor} in {first} score low in {second}, as if one wave's codes ran "
                    f"the other way. Recode that wave. {vouch}."
                )
        of_factor = {label: own[:, members] for label, own in steps.items()}
        names = [answers.items[place].name for place in members]
        if spec.scale.type != "continuous":  # which vouches for answers that are too many to list
            escape = vouch if answers.ordinal else "If the answers do mean the same, set scale.type to continuous"
            for sign in reversals(of_factor, names, factor, whole=answers.ordinal and not comparison.partners):
                yield f"{sign}. {recode}. {escape}."

    for factor in dict.fromkeys(item.factor for item in answers.items):
        # A factor's first fault can pass for the later kinds too.
        yield from (f"{comparison.where}: {fault}" for fault in islice(faults(factor), 1))


def _unlike_ranges(codes: dict[str, np.ndarray]) -> tuple[_Range, _Range] | None:
    """Two groups that cannot be on one answer scale, from each group's (people, items)."""
    codes = {label: own for label, own in codes.items() if not np.isnan(own).all()}
    ends = {label: (_lowest(own), -_lowest(-own)) for label, own in codes.items()}
    if len(set(ends.values())) < 2:
        return None
    ranges = []
    for label, (low, high) in ends.items():
        lower = [codes[other] for other in codes if ends[other][0] < low][:10]
        higher = [-codes[other] for other in codes if ends[other][1] > high][:10]
        ranges.append(
            _Range(label, low, high, _missed(codes[label], low, lower), _missed(-codes[label], -high, higher))
        )
    alone = next(iter(codes.values())).shape[1] == 1  # one item that stops short may be biased, which is a finding
    allowance = np.log(len(codes) / 2)
    for one, other in permutations(ranges, 2):
        if one.low - other.low == one.high - other.high > 0 and one.low < other.high:
            missed = (one.below + other.above[::-1]).min()
            if alone and min(one.below[0], other.above[0]) < 2:
                continue
            if missed >= (_MISSED_ON_ONE_ITEM if alone else _MISSED_AT_BOTH_ENDS) + allowance:
                return one, other
    worst = max(ranges, key=lambda own: max(own.below[1], own.above[1]))
    if alone or max(worst.below[1], worst.above[1]) < _MISSED_AT_ONE_END + allowance:
        return None
    return worst, min(ranges, key=lambda own: own.low if worst.below[1] > worst.above[1] else -own.high)


def _lowest(codes: np.ndarray) -> float:
    return float(np.nanquantile(codes, _SLIPS, method="lower"))


def _missed(own: np.ndarray, lowest: float, others: Sequence[np.ndarray]) -> np.ndarray:
    """How many of a group's people would have answered under its lowest code, had it only been higher.

    A group that is truly higher thins out toward the bottom; one that is coded from 1 piles up there and stops. The
    other groups give each item's step from that code to those below, in probits.
    """
    if not others:
        return np.zeros(2)
    rest = np.concatenate(others)
    given, rest_given = (np.count_nonzero(~np.isnan(codes), axis=0) for codes in (own, rest))

    def probit(count: np.ndarray, total: np.ndarray) -> np.ndarray:
        return np.asarray(ndtri((count + 0.5) / (total + 1)))

    up_to, under = (rest <= lowest).sum(axis=0), (rest < lowest).sum(axis=0)
    step = probit(up_to, rest_given) - probit(under, rest_given)
    at_end = (own <= lowest).sum(axis=0)
    telling = (under > 0) & (at_end > 1) & (at_end < 0.98 * given)  # a group that is all at one code has no shape
    expected = (given * ndtr(probit(at_end, given) - _NARROWER[:, None] * step))[:, telling].sum(axis=1)
    if (own < lowest).sum() > expected[1] / 30:
        return np.zeros(2)
    return np.asarray(expected / np.sqrt(own.shape[1]))  # one person gives several of these answers


def _opposed(first: np.ndarray, second: np.ndarray) -> bool:
    """Whether the same people's answers to the same items clearly correlate negatively."""
    both, items = Correlations.of(np.hstack([first, second])), first.shape[1]
    stability, people = both.r.diagonal(items).mean(), both.pairs.diagonal(items).mean()
    return bool(stability < -0.15 and stability * np.sqrt(people) < -3)
