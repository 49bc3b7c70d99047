"""Finding the columns that a spec names."""

from collections.abc import Iterator
from dataclasses import dataclass

from mireport.data.disclosure import CellError
from mireport.data.reading.cells import folded, is_number
from mireport.data.reading.table import Column, Table, refuse
from mireport.errors import Notice
from mireport.spec.document import Key
from mireport.spec.load import locate
from mireport.spec.phrases import listing, quoted, suggestion
from mireport.spec.schema import Spec


@dataclass(frozen=True)
class Request:
    name: str
    keys: tuple[Key, ...]  # where the spec asks for it
    purpose: str = ""


def item_columns(spec: Spec, item: str) -> list[str]:
    """One name, or in a wide file one per wave."""
    waves = spec.repeated.waves if spec.repeated else None
    if not waves:
        return [item]
    place = spec.items.index(item)
    # A list that is too short is refused with the spec, whose other columns are still looked for.
    return [
        own.replace("{item}", item) if isinstance(own, str) else own[place]
        for own in waves.values()
        if isinstance(own, str) or place < len(own)
    ]


def requests(spec: Spec) -> list[Request]:
    asked = [
        Request(column, ("groups", place, "column"))
        for place, grouping in enumerate(spec.groups)
        for column in grouping.columns
    ]
    waves = []
    if time := spec.repeated:
        waves = [f"{time.unit} {wave}" for wave in time.waves or {}]
        asked += [Request(name, (time.key, key)) for key in ("column", "id") if (name := getattr(time, key))]
    unasked = set(spec.items)  # an item can be listed under several factors
    for factor, items in spec.scale.factors.items():
        for place, item in enumerate(items):
            for wave, name in enumerate(item_columns(spec, item) if item in unasked else ()):
                purpose = f" for the item {item} in the {waves[wave]}" if waves else ""
                asked.append(Request(name, ("scale", "factors", factor, place), purpose))
            unasked.discard(item)
    choosing = [Request(name, ("data", "keep", name)) for name in spec.data.keep]
    choosing += [Request(name, ("data", "one_row_per", place)) for place, name in enumerate(spec.data.one_row_per)]
    choosing += [Request(name, ("data", key)) for key, name in spec.data.design_columns.items()]
    named = {request.name for request in asked}
    return asked + [request for request in choosing if request.name not in named]


def find_columns(spec: Spec, table: Table) -> tuple[dict[str, Column], list[Notice]]:
    """The columns by the spec's names for them."""
    asked = requests(spec)
    if not any(table.named(request.name) for request in asked):
        raise CellError(_nothing_found(spec, table, asked))  # the header may be a row of answers
    refuse(_problems(spec, table, asked))
    found = {request.name: table.named(request.name)[0] for request in asked}
    loose = [f"{quoted(name)} as {quoted(column.name)}" for name, column in found.items() if column.name != name]
    message = f"Column names were matched regardless of case and spaces: {listing(loose, 5)}."
    return found, [Notice("column-names", message)] if loose else []


def _problems(spec: Spec, table: Table, asked: list[Request]) -> Iterator[str]:
    wanted = {folded(request.name) for request in asked}
    spare = [name for name in table.names if name.strip() and folded(name) not in wanted]
    taken: dict[int, Request] = {}
    for request in asked:
        where, matches = locate(spec, *request.keys), table.named(request.name)
        if not matches:
            hint = suggestion(request.name, spare or table.names, "other columns" if spare else "columns")
            hint += "" if request.name.isascii() else _encoding_hint(table)
            yield f"{where}: {table.name} has no column {quoted(request.name)}{request.purpose}. {hint}"
        elif len(matches) > 1:
            places = [place + 1 for place, name in enumerate(table.names) if folded(name) == folded(request.name)]
            message = f"{table.name} has more than one column called {quoted(request.name)} (columns {listing(places)})"
            yield f"{where}: {message}. Rename or remove all but one."
        elif (first := taken.setdefault(id(matches[0]), request)).name != request.name or (
            first is not request and first.purpose != request.purpose
        ):
            yield f"{where}: the column {quoted(matches[0].name)} is used twice. Use each column once."


def _nothing_found(spec: Spec, table: Table, asked: list[Request]) -> str:
    if sum(map(is_number, table.names)) > len(table.names) / 2:
        fix = "It seems to have no header: add a first row of column names."
    elif table.layout["format"] == "csv" and len(table.names) < len(asked):
        fix = f"It was split at {table.layout['delimiter']!r}; if that is wrong, set data.delimiter."
    else:
        fix = "Check that it is the right file, with one row per person and one column per item."
    return (
        f"{locate(spec, 'data', 'path')}: {table.name} has none of the spec's columns "
        f"({listing((quoted(request.name) for request in asked), 8)}). "
        f"Its columns are {listing(map(quoted, table.names), 20)}. {fix}{_encoding_hint(table)}"
    )


def _encoding_hint(table: Table) -> str:
    encoding = table.layout.get("encoding", "utf")
    return (
        "" if encoding.startswith("utf") else f" The file was read as {encoding}; if that is wrong, set data.encoding."
    )
