"""The text of files whose strings are decoded one by one, and the notice that an encoding was assumed."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

from mireport.data.disclosure import FEWEST_TO_QUOTE
from mireport.data.reading.table import Table
from mireport.errors import Notice
from mireport.spec.phrases import quoted


@dataclass
class Decoder:
    """A string that is not in the file's encoding is read as Windows-1252, so that one odd byte stops nothing."""

    encoding: str
    assumed: set[str]  # the strings that were read so

    def __call__(self, content: bytes, encoding: str | None = None) -> str:
        try:
            return content.decode(encoding or self.encoding)
        except UnicodeError:
            self.assumed.add(text := content.decode("cp1252", "backslashreplace"))
            return text


def with_encoding_notice(table: Table, wanted: Collection[str], assumed: Collection[str] | None = None) -> Table:
    """Says so if text that may reach the report was read as Windows-1252: all of it, or the `assumed` strings."""
    odd = [
        (text, quotable)
        for text, quotable in _texts(table, wanted)
        if not text.isascii() and (assumed is None or text in assumed)
    ]
    if not odd:
        return table
    example = next((f", which gives {quoted(text)}" for text, quotable in odd if quotable), "")
    message = f"Text in {table.name} is not in UTF-8 and was read as cp1252{example}."
    fix = "If that is misspelt, set data.encoding, such as cp1250, cp1251 or gbk."
    return replace(table, notices=(*table.notices, Notice("encoding", f"{message} {fix}")))


def _texts(table: Table, wanted: Collection[str]) -> Iterator[tuple[str, bool]]:
    """Each text of the wanted columns, and whether it may be quoted."""
    for column in table.asked_for(wanted):
        yield from ((text, True) for text in (column.name, column.label or "", *column.value_labels.values()))
        if not column.typed_as_numbers:
            yield from zip(column.values, (column.counts() >= FEWEST_TO_QUOTE).tolist(), strict=True)
