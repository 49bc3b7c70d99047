"""The R script that repeats the primary ladder from the raw file.

Items and factors become y1, y2, … and f1, f2, …, so that users' text appears only inside R strings.
"""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from mireport.data.reading.cells import BLANKS, THOUSANDS
from mireport.report.grouping import Grouping
from mireport.report.record import Record
from mireport.report.templating import sandbox
from mireport.results import StoredResults

_HAVEN_READERS = {
    "sav": "read_sav",
    "zsav": "read_sav",
    "por": "read_por",
    "dta": "read_dta",
    "sas7bdat": "read_sas",
    "xpt": "read_xpt",
}
_STEPS = {"metric": "loadings", "scalar": "locations", "strict": "residuals"}
_SECOND_ORDER_STEPS = {
    "metric": "loadings",
    "metric-2": "second-order-loadings",
    "scalar": "locations",
    "scalar-2": "factor-intercepts",
}
_ICONV_NAMES = {"latin_1": "LATIN1", "mac_roman": "MACINTOSH", "utf_8_sig": "UTF-8", "shift_jis": "SHIFT_JIS"}


def lavaan_script(results: StoredResults, groupings: Sequence[Grouping]) -> str | None:
    """None where lavaan cannot fit the primary method."""
    able = [g for g in groupings if not (g.method == "ccfa-wu" and g.unasked)]  # semTools needs the same items in all
    fitted = [g for g in able if g.joint and g.rows("fits", **g.fitted)]
    if not fitted:
        return None
    reading = results.data["reading"]
    analyses = [_analysis(g) for g in fitted]
    jinja = sandbox(None, trim_blocks=True, lstrip_blocks=True, keep_trailing_newline=True)
    jinja.filters["r"] = r_value
    stand_in = "data.csv" if reading["format"] == "dataframe" else f"data.{reading['format']}"
    return jinja.get_template("lavaan.R.j2").render(
        reading={"merged": None, "keep": None, "one_row_per": None, "design": {}} | reading,
        haven=_HAVEN_READERS,
        blanks=sorted(BLANKS),
        thousands=THOUSANDS,
        continuous="weights" in reading.get("design", ())
        or any("number(" in column["call"] for one in analyses for column in one["columns"])
        or any("breaks" in part for one in analyses for part in one["coding"].get("group_parts", ())),
        file=Record(results).data_file or stand_in,
        encoding=_iconv_name(reading["encoding"] or "utf_8"),
        listwise=results.spec["analysis"]["missing"] == "listwise",
        analyses=analyses,
    )


def _analysis(g: Grouping) -> dict[str, Any]:
    symbols = {item: f"y{place}" for place, item in enumerate(g.item_names, 1)}
    columns = []
    for item, symbol in symbols.items():
        sources = g.reading["items"][item]
        for wave, source in enumerate(sources, 1):
            name = f"{symbol}_w{wave}" if len(sources) > 1 else symbol
            columns.append({"name": name, "call": _coding_call(g, item, source)})
    pairs, pattern = g.results.spec["scale"]["residual_covariances"], g.pattern
    latents = {factor: f"f{place}" for place, factor in enumerate([*pattern.items_of, *pattern.second_order], 1)}
    return {
        "method": g.method,
        "estimator": g.fitted["estimator"],
        "groups": list(g.groups),
        "paired": g.paired,
        "arms": g.arms or ([] if g.paired else list(g.groups)),
        "waves": g.waves or (list(g.groups) if g.paired else []),
        "unasked": [[symbols[item] for item, of in g.unasked.items() if group in of] for group in g.groups],
        "coding": g.reading,
        "columns": columns,
        "factors": {latents[name]: [symbols[item] for item in items] for name, items in pattern.items_of.items()},
        "higher": {latents[name]: [latents[one] for one in under] for name, under in pattern.second_order.items()},
        "orthogonal": [latents[factor] for factor in pattern.orthogonal],
        "by_semtools": g.method == "ccfa-wu" and not pattern,
        "pairs": [[symbols[item] for item in pair] for pair in pairs if all(item in symbols for item in pair)],
        "models": {row["model"]: _equal(g, row["model"]) for row in g.rows("fits", factor=None, **g.fitted)},
        "binary": [symbol for item, symbol in symbols.items() if len(g.categories(item)) == 2],
        "sizes": [row["n"] for row in g.rows("samples")],
    }


def _equal(g: Grouping, model: str) -> list[str]:
    """The kinds of parameter that this model holds equal, in the script's words."""
    steps = {"thresholds": "thresholds"} if g.method == "ccfa-wu" else {}
    steps |= _SECOND_ORDER_STEPS if g.pattern.second_order else _STEPS
    return [*steps.values()][: ["configural", *steps].index(model)]


def _coding_call(g: Grouping, item: str, source: dict[str, Any]) -> str:
    column = r_value(source["column"])
    if "answers" not in source:
        call = f"number({column}, {r_value(source['missing_codes'])})"
        return call if source["reverse_from"] is None else f"{r_value(source['reverse_from'])} - {call}"
    answers = dict(sorted(source["answers"].items(), key=lambda answer: answer[1]))
    if g.fitted["estimator"] == "WLSMV":
        category = {value: place for place, values in enumerate(g.categories(item), 1) for value in values}
        answers = {text: category[value] for text, value in answers.items() if value in category}
    given = [int(text) if re.fullmatch(r"0|-?[1-9][0-9]{0,3}", text) else text.strip() for text in answers]
    return f"recode({column}, {r_value(given)}, {r_value(answers.values())})"


def r_value(value: Any) -> str:
    """An R literal in ASCII, which reads the same in every locale."""
    if isinstance(value, str):
        return '"' + re.sub(r'[^ -~]|["\\]', _escape, value) + '"'
    if not isinstance(value, Iterable):
        return f"{value:.15g}"
    values = list(value)
    if len(values) > 2 and not any(isinstance(entry, str) for entry in values) and values[0] == int(values[0]):
        for step in (1, -1):
            if values == [values[0] + step * place for place in range(len(values))]:
                return f"{r_value(values[0])}:{r_value(values[-1])}"
    return r_value(values[0]) if len(values) == 1 else f"c({', '.join(map(r_value, values))})"


def _escape(letter: re.Match[str]) -> str:
    return f"\\{letter[0]}" if letter[0] in '"\\' else f"\\U{{{ord(letter[0]) or 0xFFFD:x}}}"


def _iconv_name(encoding: str) -> str:
    name = re.sub(r"^ISO8859", "ISO-8859", encoding.upper().replace("_", "-"))
    return _ICONV_NAMES.get(encoding, re.sub(r"-([LB]E)$", r"\1", name))
