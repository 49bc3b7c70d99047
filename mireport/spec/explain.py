"""Pydantic's errors in plain words, with the nearest valid name."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from pydantic import BaseModel, ValidationError

from mireport.spec.document import Key
from mireport.spec.fields import Many, Mistake, Mistakes, One, sections_in
from mireport.spec.phrases import listing, nearest, quoted, suggestion

_NOT_MODELLED = {
    r"multilevel": "Multilevel models (data.cluster corrects the tests for clusters)",
    r"fpc|rep(licate)?w(eigh)?ts?|brr|jackknife": "Replicate weights and finite-population corrections",
    r"esem|efa|rotation": "Exploratory factors",
    r"covariates?|mimic": "Covariates",
}
_PATTERNS = {
    r"(second|higher|2nd)order\w*|hierarch\w*": "List the factors in scale.second_order, as `General: [A, B, C]`.",
    r"crossload\w*": "List the item under both of its factors in scale.factors.",
    r"bifactor\w*|(method|wording|specific)factors?": (
        "List the items again under each further factor in scale.factors, and name those in scale.orthogonal."
    ),
}
_OTHER_NAMES = {
    r"(sampl\w*|survey|case)?weight\w*|wt|wgt": "weights",
    r"cluster\w*|psu|nest\w*": "cluster",
    r"strat\w*": "strata",
}
_EXPECTED = {
    "float": "a number, with a point for decimals, such as 0.05",
    "finite": "a number",
    "int": "a whole number",
    "bool": "true or false",
    "string": "one name or text; put it in quotes if it holds a colon, brackets or braces",
    "path": "the name of a file",
    "list": "a list, such as [a, b, c]",
    "tuple": "a pair in a list of pairs, such as [[a, b]]",
    "dict": "names with values, one `name: value` to an indented line",
    "model": "keys with values, one `key: value` to an indented line",
}
_BOUNDS = {"gt": "above", "ge": "at least", "lt": "below", "le": "at most"}


def explain(error: ValidationError, model: type[BaseModel]) -> Iterator[Mistake]:
    details = error.errors()
    # A misspelt key is also a missing one: say it once.
    meant = {
        (*detail["loc"][:-1], nearest(str(detail["loc"][-1]), _keys_at(model, detail["loc"][:-1])))
        for detail in details
        if detail["type"] == "extra_forbidden"
    }
    for detail in details:
        keys = [key for key in detail["loc"] if key not in (One.tag, Many.tag, "[key]")]
        cause = detail.get("ctx", {}).get("error")
        if isinstance(cause, Mistakes):
            yield from (([*keys, *inner], message) for inner, message in cause.mistakes)
        elif detail["type"] == "extra_forbidden":
            yield keys, _unknown_key(model, keys)
        elif detail["type"] != "missing" or detail["loc"] not in meant:
            yield keys, str(cause) if cause else _wrong_value(model, keys, detail)


def _unknown_key(model: type[BaseModel], keys: Sequence[Key]) -> str:
    name = str(keys[-1])
    letters = re.sub(r"[\W_]", "", name.lower())
    for pattern, what in _NOT_MODELLED.items():
        if re.fullmatch(pattern, letters):
            return f"{what} are not modelled by mireport. Without the key {quoted(name)}, the analysis ignores them."
    if homes := [".".join(home) for home in _all_keys(model) if home[-1] == name]:
        return f"The key {quoted(name)} does not belong here. Move it to {listing(homes, last='or')}."
    for pattern, how in _PATTERNS.items():
        if re.fullmatch(pattern, letters):
            return f"There is no key {quoted(name)}. {how}"
    for pattern, meant in _OTHER_NAMES.items():
        if re.fullmatch(pattern, letters) and ("data", meant) in set(_all_keys(model)):
            return f"There is no key {quoted(name)}. Name that column under data, as `{meant}: COLUMN`."
    if "." in name and tuple(name.split(".")) in set(_all_keys(model)):
        return f"Write {quoted(name)} as nested keys, each on its own line and indented under the one before."
    return f"There is no key {quoted(name)}. {suggestion(name, _keys_at(model, keys[:-1]), 'keys here')}"


def _wrong_value(model: type[BaseModel], keys: Sequence[Key], detail: Mapping[str, Any]) -> str:
    kind, given, context = detail["type"], detail["input"], detail.get("ctx", {})
    if kind == "missing" and isinstance(keys[-1], str):
        section = _section_at(model, keys[:-1])
        field = section.model_fields.get(keys[-1]) if section else None
        return f"The key {quoted(keys[-1])} is missing. Add it. {field.description or '' if field else ''}".strip()
    if kind in ("missing", "too_long") and isinstance(keys[-1], int):
        return f"This must be {_EXPECTED['tuple']}."
    if kind == "literal_error":
        choices = re.findall(r"'([^']*)'", context["expected"])
        match = nearest(str(given), choices)
        hint = f" Did you mean {quoted(match)}?" if match else ""
        return f"{quoted(given)} is not one of {listing(map(quoted, choices), last='or')}.{hint}"
    if kind in ("too_short", "string_too_short"):
        return "This is empty. Give a value." if not given else f"Give at least {context['min_length']} values."
    for bound, words in _BOUNDS.items():
        if bound in context:
            return f"{quoted(given)} is out of range: it must be {words} {context[bound]:,g}."
    if expected := _EXPECTED.get(kind.split("_")[0]):
        known = _keys_at(model, keys) if kind.startswith("model") else []
        return f"This must be {expected}, not {quoted(given)}." + (f" The keys are {listing(known)}." if known else "")
    return f"{detail['msg']}."


def _section_at(model: type[BaseModel], keys: Sequence[Key]) -> type[BaseModel] | None:
    for key in keys:
        if isinstance(key, str) and key in model.model_fields:
            if not (inner := sections_in(model.model_fields[key].annotation)):
                return None
            model = inner[0]
    return model


def _keys_at(model: type[BaseModel], keys: Sequence[Key]) -> list[str]:
    section = _section_at(model, keys)
    return list(section.model_fields) if section else []


def _all_keys(model: type[BaseModel]) -> Iterator[tuple[str, ...]]:
    for name, field in model.model_fields.items():
        yield (name,)
        for section in sections_in(field.annotation)[:1]:
            yield from ((name, *keys) for keys in _all_keys(section))
