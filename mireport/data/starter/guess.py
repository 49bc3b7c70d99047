"""What a data file probably holds: scales, groups, waves, missing codes and reverse keys. For a user to confirm."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from mireport.data.coding.direction import Correlations
from mireport.data.coding.objections import stray_values
from mireport.data.coding.scores import Scores, Scoring, find_decimal
from mireport.data.coding.strays import ORDINAL_UP_TO, is_usual_code
from mireport.data.coding.vocabulary import is_stock_answer, likely_order, means_no_answer, occasion_order
from mireport.data.disclosure import FEWEST_TO_QUOTE
from mireport.data.grouping.membership import Membership, classify
from mireport.data.grouping.repeats import Rows
from mireport.data.grouping.waves import TIME_NAME
from mireport.data.reading.cells import as_text, folded, key, natural, tidy
from mireport.data.reading.table import Column, Table
from mireport.data.starter.survey import design_candidates, is_only_design
from mireport.errors import InputError
from mireport.spec import limits
from mireport.spec.pattern import FEWEST_ITEMS
from mireport.spec.schema import Groups

_ALL = slice(None)
_FEW = ORDINAL_UP_TO + 4  # distinct values, with room for missing codes
_MIN_SIZE = Groups.model_fields["min_size"].default
_LONGEST_CODE = 2  # characters, as in DK or 5+
_WEAKEST_ITEM = 0.15  # its correlation with the sum of the others
_STEMS = [
    re.compile(pattern, re.I | re.S)
    for pattern in (
        r"(.*\S)\s*\[.*\]",  # Question [row], from Google Forms and LimeSurvey
        r"(.*?)[\W_]*[0-9]+[\W_]*(?:r|rev|reversed|[a-z])?\W*",
        r".*[0-9][\W_]*([^\W\d_]{2,}?)(?:[\W_]+(?:r|rev|reversed))?",  # Q4_Calm, Q6_Calm
        r"([^\W_]+)[_. ].+",
        r"([^\W\d_]+)[0-9]+[\W_]*[^\W\d_].*",  # Q4_Calm, Q5_Tense
    )
]
_WAVE = r"(?:t|w|time|wave)[0-9]{1,2}|pre|post|baseline|followup|fu[0-9]?"
_WAVE_IN_NAME = [
    re.compile(rf"(?P<item>.+)[_. ](?P<wave>{_WAVE})", re.I),
    re.compile(rf"(?P<wave>{_WAVE})[_. ](?P<item>.+)", re.I),
]
_GROUP_WORDS = re.compile(
    r"gender|sex|geschlecht|group|country|cntry|nation|culture|ethnic(ity)?|race|condition|school|cohort", re.I
)
_AGE = re.compile(r"(?<![a-z])(age|alter|edad|leeftijd|âge)(?![a-z])|ageyr|^agea$|birth.?year|income|tenure", re.I)
_ROOMY_BAND = 150  # people
_TEXT_CODE = re.compile(r"[A-Z]{1,4}|\.[a-z]|[#?*].*")  # among numbers: REDCap's UNK, Stata's .a, Excel's #DIV/0!
_BOOKKEEPING = re.compile(
    r"status|progress|finished|complete|consent|lastpage|channel|date|duration|latitude|longitude", re.I
)


@dataclass(frozen=True)
class Family:
    """Columns with a name stem and an answer scale in common."""

    name: str
    items: tuple[str, ...]
    columns: tuple[Scores, ...]  # of every wave
    answers: np.ndarray  # (rows, items), of the first wave
    continuous: bool
    words: tuple[str, ...]  # the answers, if they are text in no stored order
    ordered: bool  # `words` are in their likely order
    missing_codes: tuple[str, ...]
    reverse: tuple[str, ...]
    loose: tuple[str, ...]  # the items that do not clearly correlate with the others
    rare_texts: int  # in neither `words` nor `missing_codes`, as they may be someone's own words
    named_alike: bool = True

    @property
    def unrelated(self) -> bool:
        return len(self.items) - len(self.loose) < FEWEST_ITEMS


@dataclass(frozen=True)
class Guess:
    families: tuple[Family, ...]
    groupings: tuple[tuple[Column, Membership], ...]  # likeliest first
    waves: dict[str, str]  # of a wide file, each wave's pattern
    long: tuple[Column, Column] | None  # of a long file, the columns of wave and person
    repeated: tuple[str, ...]  # column names that occur twice, and were passed over
    bands: tuple[tuple[Column, tuple[int, ...]], ...]  # columns such as age, with breaks for them
    design: dict[str, list[Column]]  # by the key under data


def guess(table: Table) -> Guess:
    repeats = Counter(column.name for column in table.columns)
    columns = [column for column in table.columns if column.name.strip() and repeats[column.name] == 1]
    design = design_candidates(table, columns)
    columns = [column for column in columns if not is_only_design(column)]
    scores = {column.name: _score(table, column) for column in columns}
    waves, by_item = _waves(scores)
    families = list(_families(by_item))
    if waves and not families:
        waves, families = {}, list(_families({name: [one] for name, one in scores.items()}))
    taken = {one.column.name for family in families for one in family.columns}
    design = {name: own for name, found in design.items() if (own := [one for one in found if one.name not in taken])}
    groupings = [found for column in columns if column.name not in taken and (found := _grouping(column))]
    groupings.sort(key=_unlikeliness)
    long = None
    for column, groups in groupings if families and not waves else ():
        if len(groups.labels) <= limits.WAVES and (
            ids := Rows.of(table, {column.name, *taken}, groups.of_row, families[0].answers).across_groups()
        ):
            long = column, ids
    groupings = [found for found in groupings if long is None or found[0] is not long[0]]
    repeated = tuple(name for name, count in repeats.items() if count > 1 and name.strip())
    taken |= {column.name for column, _ in groupings}
    ages = [one for name, one in scores.items() if name not in taken and _is_age(one.column)]
    bands = tuple((one.column, breaks) for one in ages if (breaks := _breaks(one)))
    return Guess(tuple(families), tuple(groupings), waves, long, repeated, bands, design)


def _is_age(column: Column) -> bool:
    return bool(_AGE.search(column.name) or _AGE.search(column.label or ""))


def _breaks(one: Scores) -> tuple[int, ...]:
    """Round numbers near the thirds, or in a small sample near the middle. None of the bands is too small."""
    numbers = one.column.spread(np.where(one.answered, one.numbers, np.nan), np.nan)
    numbers = numbers[~np.isnan(numbers)]
    for count in (3, 2) if len(numbers) >= 3 * _ROOMY_BAND else (2,) if len(numbers) else ():
        for step in (10, 5, 1):
            breaks = np.unique(np.round(np.quantile(numbers, np.arange(1, count) / count) / step) * step)
            sizes = np.bincount(np.searchsorted(breaks, numbers, side="right"), minlength=count)
            if sizes.min() >= max(_MIN_SIZE, 0.6 * len(numbers) / count):
                return tuple(map(int, breaks))
    return ()


def _score(table: Table, column: Column) -> Scores:
    try:
        decimal = find_decimal(table, [column])
    except InputError:
        decimal = "."  # `check` will ask, if the column is used
    return Scoring(decimal).score(column, _ALL)


def _waves(scores: dict[str, Scores]) -> tuple[dict[str, str], dict[str, list[Scores]]]:
    """The waves' patterns, if any, and each possible item's columns."""
    for pattern in _WAVE_IN_NAME:
        items: dict[tuple[str, str], list[str]] = defaultdict(list)
        for name in scores:
            if found := pattern.fullmatch(name):
                template = name[: found.start("item")] + "{item}" + name[found.end("item") :]
                items[found["wave"], template].append(found["item"])
        templates = {wave: template for (wave, template), names in items.items() if len(names) >= FEWEST_ITEMS}
        waves = {wave: templates[wave] for wave in occasion_order(templates) or sorted(templates, key=natural)}
        lists = [items[wave] for wave in waves.items()]
        shared = [item for item in lists[0] if all(item in other for other in lists)] if len(waves) > 1 else []
        if len(shared) >= FEWEST_ITEMS:
            return waves, {item: [scores[t.replace("{item}", item)] for t in waves.values()] for item in shared}
    return {}, {name: [one] for name, one in scores.items()}


def _answer_set(one: Scores) -> frozenset[str] | None:
    """Empty for a continuous column; None for one that is no item."""
    given = one.given
    name = one.column.name.strip()
    if len(given) < 2 or any(words.fullmatch(name) for words in (_BOOKKEEPING, _GROUP_WORDS, TIME_NAME)):
        return None
    if len(given) <= 4 and re.search(r"\b(your gender|your sex)\b|^(gender|sex)$", one.column.label or name, re.I):
        return None
    if len(given) <= _FEW:
        names = (key(one.text(at)) if np.isnan(one.numbers[at]) else as_text(one.numbers[at]) for at in given)
        return frozenset(names)
    return frozenset() if one.counts[one.answered].sum() > 0.8 * one.counts[given].sum() else None


def _families(by_item: dict[str, list[Scores]]) -> Iterator[Family]:
    sets = {item: found for item, columns in by_item.items() if (found := _answer_set(columns[0])) is not None}
    any_found = False
    for pattern in _STEMS:
        stems: dict[str, list[str]] = defaultdict(list)
        for item in sets:
            if match := pattern.fullmatch(item.strip()):
                stems[match[1]].append(item)
        for stem, items in stems.items():
            if len(items := _alike(items, sets)) >= FEWEST_ITEMS:
                yield _family(tidy(stem) or "Scale", items, by_item, not sets[items[0]])
                any_found = True
                sets = {item: answers for item, answers in sets.items() if item not in items}
    # Items named by their content, or by whole questions, still share an answer scale.
    if not any_found and len(items := _alike([item for item in sets if sets[item]], sets)) >= FEWEST_ITEMS:
        yield replace(_family("Scale", items, by_item, False), named_alike=False)


def _alike(items: Sequence[str], sets: dict[str, frozenset[str]]) -> list[str]:
    """The most items that have about the same answers: Q1 to Q9 may begin with age and gender."""

    def near(centre: frozenset[str]) -> list[str]:
        return [item for item in items if len(sets[item] & centre) >= len(sets[item] | centre) / 2]

    commonest = Counter(sets[item] for item in items).most_common(20)
    return max((near(answers) for answers, _ in commonest), key=len, default=[])


def _family(name: str, items: Sequence[str], by_item: dict[str, list[Scores]], continuous: bool) -> Family:
    columns = [one for item in items for one in by_item[item]]
    worded = 2 * sum(one.worded for one in columns) > len(columns)
    private = _rare_texts(columns)
    codes = sorted({code for code in _missing_codes(columns, worded) if folded(code) not in private}, key=natural)
    not_answers = private | set(map(folded, codes))
    # One word among numbers, as in "Never, 2, 3, 4, Always", is enough to need the answers listed.
    listed = not continuous and any(folded(one.text(at)) not in not_answers for one in columns for at in one.unread)
    texts = (tidy(one.text(at)) for one in columns if listed for at in one.given)
    given = {folded(text): text for text in texts if folded(text) not in not_answers}
    order = likely_order(given.values()) if given else None
    scoring = Scoring(missing_codes=codes, categories=order or ())
    first = [by_item[item][0] for item in items]
    scored = [scoring.score(one.column, _ALL) for one in first]
    numbers = [
        again.numbers if order else np.where(again.missing, np.nan, one.numbers)
        for one, again in zip(first, scored, strict=True)
    ]
    answers = np.column_stack([one.column.spread(values, np.nan) for one, values in zip(first, numbers, strict=True)])
    correlations = Correlations.of(answers)
    return Family(
        name=name,
        items=tuple(items),
        columns=tuple(columns),
        answers=answers,
        continuous=continuous,
        words=tuple(order or sorted(given.values(), key=natural)),
        ordered=order is not None,
        missing_codes=tuple(codes),
        reverse=tuple(items[place] for place in correlations.turned(range(len(items)), items)),
        rare_texts=len(private),
        loose=tuple(items[place] for place in _loose(correlations, answers)),
    )


def _rare_texts(columns: Sequence[Scores]) -> set[str]:
    """Folded. Labels, ordered levels, short codes and the stock words of answer scales are nobody's own."""
    rows: dict[str, set[int]] = defaultdict(set)
    for one in columns:
        for at in one.unread:
            rows[folded(one.text(at))].update(np.flatnonzero(one.column.codes == at)[:FEWEST_TO_QUOTE].tolist())
    named = {folded(label) for one in columns for label in one.column.value_labels.values()}
    named |= {folded(level) for one in columns if one.column.ordered for level in one.column.levels}
    rare = {text for text, people in rows.items() if len(people) < FEWEST_TO_QUOTE and text not in named}
    return {text for text in rare if len(text) > _LONGEST_CODE and not is_stock_answer(text)}


def _loose(correlations: Correlations, answers: np.ndarray) -> list[int]:
    """Words in no known order have no correlations, and are marked for that reason."""
    if np.isnan(answers).all():
        return []
    signs = np.where(np.linalg.eigh(correlations.r)[1][:, -1] < 0, -1.0, 1.0)
    with_rest, in_standard_errors = correlations.with_rest(range(len(signs)), signs)
    return np.flatnonzero((np.abs(with_rest) < _WEAKEST_ITEM) | (np.abs(in_standard_errors) < 3)).tolist()


def _missing_codes(columns: Sequence[Scores], worded: bool) -> Iterator[str]:
    for one in columns:
        for text in (tidy(one.text(at)) for at in one.unread):
            if means_no_answer(text) or (not worded and _TEXT_CODE.fullmatch(text) and not likely_order([text])):
                yield text
        yield from (one.labels[at] for at in one.non_answers)
    for one, places in stray_values(columns):
        strays = (float(one.numbers[at]) for at in places if at not in one.non_answers)
        yield from map(as_text, filter(is_usual_code, strays))


def _grouping(column: Column) -> tuple[Column, Membership] | None:
    if len(column.values) > 2 * limits.GROUPS or _BOOKKEEPING.search(column.name):
        return None
    groups = classify(column, {}, (), ())
    large = groups.sizes[groups.sizes >= _MIN_SIZE]
    mostly_large = large.sum() >= 0.8 * groups.sizes.sum()
    many_small = len(groups.labels) > max(12, 1.5 * len(large))  # as age has
    return (column, groups) if len(large) > 1 and mostly_large and not many_small else None


def _unlikeliness(found: tuple[Column, Membership]) -> tuple[bool, int]:
    column, groups = found
    return not _GROUP_WORDS.search(f"{column.name} {column.label or ''}"), int((groups.sizes >= _MIN_SIZE).sum())
