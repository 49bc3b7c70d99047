"""The commented spec that `mireport init` writes for a data file."""

import os
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from mireport.data.coding.vocabulary import means_no_answer
from mireport.data.grouping.bands import band_names
from mireport.data.grouping.repeats import names_pairs
from mireport.data.reading.cells import is_number, key, natural, tidy
from mireport.data.reading.read import read_table
from mireport.data.reading.table import Column, Table
from mireport.data.starter.guess import Family, Guess, guess
from mireport.errors import InputError
from mireport.files import replace_file
from mireport.spec.pattern import FEWEST_ITEMS
from mireport.spec.phrases import counted, in_spec, listing
from mireport.spec.schema import json_schema

SCHEMA_FILE = "mireport.schema.json"
_MOST_ITEMS = 30  # further scales are written as comments, as one model of them all would be slow
_DESIGN_ROLES = {"weights": "a sampling weight", "cluster": "the clusters sampled", "strata": "the design's strata"}
_DEFAULTS = """\
# These are the defaults. `mireport schema` describes every key.
# extends: lab.yaml            # a lab's shared criteria and branding
# anchors: auto                # or items that you know to be invariant
# analysis:
#   missing: available         # or listwise
# criteria:
#   alpha: 0.05
# calibration:
#   replications: 500          # 0 skips it, for a quick first look
# report:
#   formats: [html, pdf]       # also docx, tex
"""


def write_starter(data: Path, out: Path, sheet: str | None = None) -> list[Path]:
    """Writes the spec, and beside it the schema for editors if none is there. `out` is its name or its folder."""
    if out.suffix.lower() in (".toml", ".json"):
        raise InputError(f"A starter spec is YAML: name it {out.with_suffix('.yaml')}.")
    target = out if out.suffix.lower() in (".yaml", ".yml") else out / f"{data.stem}.yaml"
    table = read_table(data.absolute(), sheet=sheet)
    _check_header(table)
    if os.path.lexists(target):
        raise InputError(f"{target} exists already and is left as it is. Give another name with --out.")
    try:
        path = Path(os.path.relpath(data, target.parent))
    except ValueError:  # on another Windows drive
        path = data.absolute()
    written, schema = [replace_file(target, starter(table, path))], target.with_name(SCHEMA_FILE)
    return written if os.path.lexists(schema) else [*written, replace_file(schema, json_schema())]


def _check_header(table: Table) -> None:
    """A first row of answers looks like the rows below it. Items may be headed 1, 2, 3 and so on, though."""
    named = [column for column in table.columns if column.name.strip()]
    numbered = [key(column.name) for column in named if is_number(column.name)]
    if len(numbered) >= FEWEST_ITEMS and numbered == [str(number + 1) for number in range(len(numbered))]:
        return
    like_cells = sum(is_number(column.name) or column.name in column.texts for column in named)
    if "header_row" in table.layout and like_cells > len(named) / 2:
        raise InputError(
            f"{table.name} seems to have no header: its first row holds answers. Add a first row of column names."
        )


def starter(table: Table, path: Path) -> str:
    found = guess(table)
    active = _compatible(found.families)
    parts = [
        [
            f"# yaml-language-server: $schema={SCHEMA_FILE}",
            f"# Guessed from {tidy(table.name)} ({len(table):,} rows). Check each entry against your codebook.",
            f"title: {in_spec(path.stem)}",
        ],
        _data(table, path, found, active),
        _design(table, found),
        _scale(table, found, active),
    ]
    return "\n\n".join("\n".join(part) for part in parts) + "\n\n" + _DEFAULTS


def _compatible(families: Sequence[Family]) -> list[Family]:
    """The scales that can share one spec: items of one kind, with one list of worded answers."""
    active: list[Family] = []
    related = [family for family in families if not family.unrelated]
    for family in sorted(related or families[:1], key=lambda family: family.continuous):
        alike = all((family.continuous, family.words) == (other.continuous, other.words) for other in active)
        if not active or (alike and sum(len(other.items) for other in [*active, family]) <= _MOST_ITEMS):
            active.append(family)
    return active


def _data(table: Table, path: Path, found: Guess, active: Sequence[Family]) -> Iterator[str]:
    yield "data:"
    yield f"  path: {in_spec(path.as_posix())}"
    if sheet := table.layout.get("sheet"):
        yield f"  sheet: {in_spec(sheet)}"
    yield from _survey(table, found)
    codes = sorted({code for family in active for code in family.missing_codes}, key=natural)
    # The codes apply to every column, so one that is a real value somewhere is only mentioned.
    real = {
        key(text)
        for family in active
        for one in family.columns
        for text in one.column.texts
        if text not in family.missing_codes and is_number(text) and key(text) not in map(key, family.missing_codes)
    }
    for _, groups in found.groupings[:1]:
        for label, aliases in zip(groups.labels, groups.aliases, strict=True):
            neighbour = any(name.isdecimal() and groups.find(str(int(name) - 1)) is not None for name in aliases)
            real |= aliases if (neighbour or not is_number(label)) and not means_no_answer(label) else set()
    if safe := [code for code in codes if key(code) not in real]:
        yield "  # These seem to mean no answer. Take out any that is a real one."
        yield from _list("missing_codes", safe, "  ")
    else:
        yield "  # missing_codes: [-99]      # numbers or text that mean no answer"
    if unsafe := [code for code in codes if key(code) in real]:
        yield from _comment(
            f"{listing(unsafe)}: no answer in some columns, but real in others. Recode it in the file.", "  "
        )


def _survey(table: Table, found: Guess) -> Iterator[str]:
    """As comments, since only the survey's documentation can say."""
    for name, (first, *others) in found.design.items():
        label = f" ({first.label})" if first.label else ""
        if first.name == table.weight:
            edit = f"the file is weighted by {first.name}. To use that, remove the # below; or write weights: none."
        else:
            edit = f"{first.name}{label} looks like {_DESIGN_ROLES[name]}. If it is, remove the # below."
        more = f" It could also be {listing((other.name for other in others), 5, 'or')}." if others else ""
        yield from (*_comment(f"EDIT: {edit}{more}", "  "), f"  # {name}: {in_spec(first.name)}")


def _design(table: Table, found: Guess) -> Iterator[str]:
    if found.waves or found.long:
        if found.long and names_pairs(found.long[1], found.long[0]):
            yield from ("# These look like members of the same pairs. For waves, use time in place of pairs.", "pairs:")
        else:
            yield "# These look like waves of the same people. If they are not, use groups or pairs."
            yield "time:"
        if found.long:
            yield from (f"  column: {in_spec(found.long[0].name)}", f"  id: {in_spec(found.long[1].name)}")
        else:
            yield "  waves:    # earliest first"
            yield from (f"    {in_spec(wave)}: {in_spec(pattern)}" for wave, pattern in found.waves.items())
        if found.groupings:
            yield f"# groups: {{column: {in_spec(found.groupings[0][0].name)}}}    # the arms of a trial"
        return
    yield "groups:"
    if found.bands and not found.groupings:
        yield from _bands(*found.bands[0], "  ")
        return
    if not found.groupings:
        yield "  # EDIT: no column has two groups of 20 rows or more. Name the one that holds the groups."
        items = {one.column.name for family in found.families for one in family.columns}
        yield from _comment(f"Columns: {listing((name for name in table.names if name not in items), 30)}", "  ")
        yield "  column:"
        return
    for place, (column, groups) in enumerate(found.groupings[:6]):
        yield from _comment(f"{'Or: ' if place else ''}{column.label or column.name}: {groups.listing()}", "  ")
        yield f"  {'# ' if place else ''}column: {in_spec(column.name)}"
    groups = found.groupings[0][1]
    groups = groups.only([place for place, label in enumerate(groups.labels) if label not in groups.private])
    if all(map(is_number, groups.labels)):
        names = ", ".join(f"{in_spec(label)}: {in_spec(f'Group {label}')}" for label in groups.labels[:12])
        yield f"  # labels: {{{names}}}"
    largest = groups.labels[int(groups.sizes.argmax())]
    yield f"  # reference: {in_spec(largest)}    # the others are compared with it; by default the largest"
    for column, breaks in found.bands[:2]:
        yield from _bands(column, breaks, "  # ", "Or: ")


def _bands(column: Column, breaks: Sequence[int], lead: str, opening: str = "") -> Iterator[str]:
    yield from _comment(f"{opening}{column.label or column.name}, in bands: {'; '.join(band_names(breaks))}", "  ")
    yield f"{lead}column: {in_spec(column.name)}"
    yield from _list("breaks", map(str, breaks), lead)


def _doubt(family: Family) -> str | None:
    if family.unrelated:
        return "These columns hardly correlate, so they may not be a scale. List the items of yours."
    weak = f" Little related to the others: {listing(family.loose)}." if family.loose else ""
    if not family.named_alike:
        return f"These columns have similar answers, but no name in common. Keep only the items of your scale.{weak}"
    return f"Check that these are one scale, not several.{weak}" if weak else None


def _scale(table: Table, found: Guess, active: Sequence[Family]) -> Iterator[str]:
    families = found.families
    yield "scale:"
    if found.repeated:
        yield from _comment(f"Passed over, as several columns have the name: {listing(found.repeated)}.", "  ")
    if not active:
        yield "  # EDIT: no three columns look like items of one scale. List the items of each factor."
        yield from _comment(f"Columns: {listing(table.names, 60)}", "  ")
        yield from ("  factors:", "    Scale: []")
        return
    yield "  # Columns with the same name stem and answers. Rename the factors, and remove what does not belong."
    yield "  factors:"
    names: list[str] = []
    for family in families:
        name = textwrap.shorten(family.name, 40, placeholder="") or family.name[:40]
        while name in names or any(name in other.items for other in families):
            name += " scale"
        names.append(name)
        is_active = any(family is other for other in active)
        if doubt := _doubt(family):
            yield from _comment(f"EDIT: {doubt}" if is_active else doubt, "    ")
        if is_active:
            yield from _list(name, family.items, "    ")
        else:
            yield from _list(name, family.items, "    # ")
    if rare := sum(family.rare_texts for family in active):
        edit = f"EDIT: the items hold {counted(rare, 'text')} that few people gave. `mireport check` shows each."
        yield from _comment(edit, "  ")
    if words := active[0].words:
        if active[0].ordered:
            yield "  # The answers from lowest to highest. Check the order."
        else:
            yield "  # EDIT: put these answers in order from lowest to highest, and remove the # before them."
        yield from _list("categories", words, "  " if active[0].ordered else "  # ")
    if reverse := [item for family in active for item in family.reverse]:
        yield "  # These run against the other items of their factor. If the factor is meant to point their way,"
        yield "  # list the others in their place."
        yield from _list("reverse", reverse, "  ")
    else:
        yield "  # reverse: []               # negatively keyed items"


def _list(name: str, values: Iterable[str], lead: str) -> Iterator[str]:
    scalars = [in_spec(value) for value in values]
    if len(line := f"{lead}{in_spec(name)}: [{', '.join(scalars)}]") <= 160:
        yield line
    else:
        yield f"{lead}{in_spec(name)}:"
        yield from (f"{lead}  - {scalar}" for scalar in scalars)


def _comment(text: str, indent: str) -> list[str]:
    printable = "".join(char for char in tidy(text) if char.isprintable())
    return textwrap.wrap(printable, 116, initial_indent=f"{indent}# ", subsequent_indent=f"{indent}# ")
