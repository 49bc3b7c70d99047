"""What a report says twice."""

import re
from collections import Counter

_END = re.compile(r"(?<!et al\.)(?<!vs\.)(?<=[.?]) (?=[A-ZαωχΔ])")
_FEWEST_WORDS = 5


def sentences_of(element):
    """Of the prose and the notes, but for mere pointers to another note."""
    blocks = element.xpath(".//p[not(@class='reference' or @class='same')] | .//li[not(parent::ol)]")
    parts = (part for block in blocks for part in _END.split(" ".join(block.text_content().split())))
    return [part for part in parts if len(part.split()) >= _FEWEST_WORDS and not part.startswith("See the note to")]


def repeats(page):
    """Results may repeat the answer of page one, once."""
    said = Counter(sentences_of(page.find(".//main")))
    answer, results = (set(sentences_of(page.xpath("//section[h2=$h]", h=h)[0])) for h in ("Verdict", "Results"))
    said.subtract(answer & results)
    said.update(" ".join(table.text_content().split()) for table in page.iter("table"))
    return [text for text, times in said.items() if times > 1]
