"""English words that questionnaires use. They prompt a refusal or a suggestion, and never order answers unasked."""

import re
from collections.abc import Iterable

from mireport.data.reading.cells import folded

_NO_ANSWER = re.compile(
    r"(i )?(do ?n[o']?t know|do ?n[o']?t wish|prefer not|rather not|can ?n[o']?t (say|choose)|refus|declin)"
    r".*|(not applicable|does ?n[o']?t apply|inapplicable|no answer|no response|not answered|not asked|skipped"
    r"|missing|dk|n/?a)\W*"
)
_NUMBER = re.compile(r"((?:(?<!\w)-)?[0-9]+(?:\.[0-9]+)?)")  # the dash is a minus in "day -7", and not in "wave-1"
# Each from lowest to highest.
_ANSWER_SCALES = (
    "strongly disagree|disagree strongly|completely disagree|totally disagree|moderately disagree|mostly disagree"
    "|disagree|somewhat disagree|slightly disagree|disagree a little|neither agree nor disagree"
    "|neither disagree nor agree|neutral|undecided|agree a little|slightly agree|somewhat agree|agree|mostly agree"
    "|moderately agree|totally agree|completely agree|agree strongly|strongly agree",
    "never|almost never|very rarely|rarely|seldom|occasionally|sometimes|about half the time|fairly often|often"
    "|frequently|usually|very often|most of the time|almost always|always",
    "none of the time|rarely|a little of the time|some of the time|often|most of the time|all of the time",
    "not at all|several days|more than half the days|nearly every day",
    "not at all|a little|a little bit|slightly|somewhat|moderately|quite a bit|very|a lot|very much|extremely",
    "none|mild|moderate|severe|very severe|extreme",
    "very poor|poor|fair|good|very good|excellent",
    "very dissatisfied|dissatisfied|somewhat dissatisfied|neutral|somewhat satisfied|satisfied|very satisfied",
    "not true|somewhat true|certainly true",
)
_OCCASIONS = (
    r"base ?line|pre\W?(test|treatment|intervention)?|before|first|start|intake",
    r"mid\W?(test|point|line|treatment)?|during|second",
    r"post\W?(test|treatment|intervention)?|after|third|end(line)?|discharge",
    r"follow\W?up.*|fu\W?\d*",
)


def means_no_answer(label: str) -> bool:
    return bool(_NO_ANSWER.fullmatch(folded(label)))


def is_stock_answer(label: str) -> bool:
    return any(folded(label) in scale.split("|") for scale in _ANSWER_SCALES)


def likely_order(answers: Iterable[str]) -> list[str] | None:
    """From lowest to highest, for a user to confirm."""
    answers = list(answers)
    for scale in _ANSWER_SCALES:
        steps = scale.split("|")
        if all(folded(answer) in steps for answer in answers):
            return sorted(answers, key=lambda answer: steps.index(folded(answer)))
    return number_order(answers)


def alphabetical_by_mistake(answers: list[str]) -> bool:
    """Whether they follow the alphabet and, as far as can be told, not their meaning."""
    if answers not in (sorted(answers), sorted(answers, key=str.casefold)) or re.search("[0-9]", "".join(answers)):
        return False
    order = likely_order(answers)
    return answers not in (order, order[::-1]) if order else len(answers) > 3  # three are in order by chance too often


def number_order(names: Iterable[str]) -> list[str] | None:
    """By their number, if the names have one each in the same words, as T1, T2 and T10 do."""
    parts = {name: _NUMBER.split(folded(name)) for name in names}
    if any(len(own) != 3 for own in parts.values()) or len({(own[0], own[2]) for own in parts.values()}) != 1:
        return None
    return sorted(parts, key=lambda name: float(parts[name][1]))


def occasion_order(names: Iterable[str]) -> list[str] | None:
    """From earliest to latest, if the names are words such as pre, post and follow-up."""
    ranks = {
        name: next((rank for rank, words in enumerate(_OCCASIONS) if re.fullmatch(words, folded(name))), -1)
        for name in names
    }
    if -1 in ranks.values() or len(set(ranks.values())) < len(ranks):
        return None
    return sorted(ranks, key=ranks.__getitem__)
