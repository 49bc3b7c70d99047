"""Saying a thing once, where several groupings or factors would each say it.

A sentence here ends where a full stop ends a template's line, so a full stop in a user's label parts nothing.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from markupsafe import Markup

from mireport.report import apa

_SENTENCE_END = re.compile(r"(?:(?<=\.)|(?<=\.</b>))[ \t]*\n")
_SPACES = re.compile(r"[ \t\r\n]+")  # but not those that do not break
_FEWEST_SPACES = 4  # in an ending that is worth sharing
_PARAGRAPH = re.compile(r"<p>(.*?)</p>", re.DOTALL)


def sentences(text: str) -> list[Markup]:
    """`text` is a template's output, and so already escaped."""
    return [Markup(_SPACES.sub(" ", part).strip(" ")) for part in _SENTENCE_END.split(str(text)) if part.strip()]


class Said:
    """What one document has said so far, by topic."""

    def __init__(self) -> None:
        self._said: dict[str, set[str]] = defaultdict(set)
        self._places: dict[str, str] = {}

    def first_place(self, topic: str, place: str) -> str:
        return self._places.setdefault(topic, place)

    def news(self, topic: str, text: str) -> Markup:
        """The text without the sentences that this topic has had."""
        new = [sentence for sentence in sentences(text) if sentence not in self._said[topic]]
        self._said[topic].update(new)
        return Markup(" ").join(new)


def gathered(messages: Iterable[Markup]) -> list[Markup]:
    """Notices that differ only in their first sentence become one, with the rest said once."""
    openings: dict[Markup, list[str]] = defaultdict(list)
    for message in messages:
        opening, stop, rest = message.partition(". ")
        ends_alike = rest[:1].isupper() and rest.count(" ") >= _FEWEST_SPACES
        openings[rest if ends_alike else message].append(opening + stop if ends_alike else "")
    return [Markup().join(own) + rest for rest, own in openings.items()]


def merged(titles: Sequence[str], texts: Sequence[str]) -> Markup:
    """Each grouping's paragraphs as one text. A sentence that is not true of all names those that it is true of."""
    by_paragraph = zip(*(_PARAGRAPH.findall(text) for text in texts), strict=True)
    paragraphs = (_merged_paragraph(titles, [sentences(text) for text in versions]) for versions in by_paragraph)
    return Markup("\n").join(Markup("<p>{}</p>").format(text) for text in paragraphs if text)


def _merged_paragraph(titles: Sequence[str], versions: Sequence[list[Markup]]) -> Markup:
    order: list[Markup] = []
    for version in versions:
        place = len(order)
        for sentence in reversed(version):  # a new one goes just before the next that is already there
            if sentence in order:
                place = order.index(sentence)
            else:
                order.insert(place, sentence)

    def labelled(sentence: Markup) -> Markup:
        owners = [title for title, version in zip(titles, versions, strict=True) if sentence in version]
        return (
            sentence if len(owners) == len(titles) else Markup("<i>By {}:</i> {}").format(apa.series(owners), sentence)
        )

    return Markup(" ").join(map(labelled, order))
