"""Reading a results.json that anyone may have written. All of it is checked, and none of its paths is followed."""

import copy
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

from jinja2 import UndefinedError
from pydantic import ValidationError

from mireport.errors import InputError
from mireport.results.logo import decode_logo
from mireport.results.migrations import FORMAT, migrate
from mireport.results.privacy import PATH_KEYS, section_of
from mireport.results.references import broken_references
from mireport.results.schema import file_type
from mireport.spec.phrases import quoted
from mireport.spec.schema import Spec

# What code raises when its input lacks something, or has a value that cannot be.
_SYMPTOMS = (LookupError, TypeError, ValueError, AttributeError, ArithmeticError, StopIteration, RuntimeError)
_MOST_SHOWN = 3
# Their meaning depends on the machine: only Windows knows the encoding mbcs.
_KEPT_AS_TEXT = (*PATH_KEYS, ("data", "encoding"))


def read_checked(path: Path) -> dict[str, Any]:
    """The whole file in today's format, with its logo decoded."""
    stored = _parse(path)
    with blaming(path):
        stored = migrate(stored)
        try:
            stored = file_type().validate_python(stored) | stored  # only its defaults, as it makes floats of integers
        except ValidationError as error:
            raise _damaged(path, _faults(error)) from error
        stored["spec"] = _checked_spec(path, stored["spec"])
        if faults := list(islice(broken_references(stored), _MOST_SHOWN)):
            raise _damaged(path, faults)
    try:
        return stored | {"logo": stored["logo"] and decode_logo(stored["logo"])}
    except ValueError as error:
        raise _damaged(path, ["logo: it is not an image"]) from error


@contextmanager
def blaming(path: Path) -> Iterator[None]:
    """For work on a file's content: values that are each valid can still lack a partner, or contradict one."""
    try:
        yield
    except (*_SYMPTOMS, UndefinedError) as error:
        cause = f"{type(error).__name__}: {quoted(error)}"
        raise _damaged(path, [f"a part is missing, or contradicts another ({cause})"]) from error


def _parse(path: Path) -> dict[str, Any]:
    try:
        stored = json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not a results.json that mireport wrote, or is cut short ({error}).") from error
    version = stored.get("schema") if isinstance(stored, dict) else None
    if type(version) is not int or version < 1:
        raise InputError(f"{path} is not a results.json that mireport wrote: it has no format number under `schema`.")
    if version > FORMAT:
        raise InputError(f"{path} was written by a newer mireport (format {version}). Upgrade.")
    return stored


def _checked_spec(path: Path, stored: dict[str, Any]) -> dict[str, Any]:
    """As a draft, so that a rule between keys which came later does not shut out an analysis that has run."""
    given = copy.deepcopy(stored)
    texts = {keys: section_of(given, keys).pop(keys[-1]) for keys in _KEPT_AS_TEXT}
    if faults := [_fault(("spec", *keys), "it is not text") for keys, text in texts.items() if not _is_text(text)]:
        raise _damaged(path, faults)
    try:
        resolved = Spec.model_validate(given, context={"draft": True}).model_dump(mode="json")
    except ValidationError as error:
        raise _damaged(path, _faults(error, "spec")) from error
    for keys, text in texts.items():
        section_of(resolved, keys)[keys[-1]] = text
    if faults := list(_unresolved(stored, resolved, ("spec",))):
        raise _damaged(path, faults)
    return resolved


def _is_text(value: Any) -> bool:
    return value is None or (isinstance(value, str) and not any("\ud800" <= letter <= "\udfff" for letter in value))


def _unresolved(stored: Any, resolved: Any, keys: tuple[str | int, ...]) -> Iterator[str]:
    """A default must not pass for what was run. Keys that are newer than the file are empty by default."""
    if isinstance(stored, dict) and isinstance(resolved, dict):
        for key, value in resolved.items():
            if key in stored:
                yield from _unresolved(stored[key], value, (*keys, key))
            elif value:
                yield _fault((*keys, key), "it is missing")
    elif isinstance(stored, list) and isinstance(resolved, list) and len(stored) == len(resolved):
        for place, pair in enumerate(zip(stored, resolved, strict=True)):
            yield from _unresolved(*pair, (*keys, place))
    elif stored != resolved:
        yield _fault(keys, "it is not as mireport writes it")


def _faults(error: ValidationError, *section: str) -> list[str]:
    return [_fault((*section, *detail["loc"]), detail["msg"]) for detail in error.errors()[:_MOST_SHOWN]]


def _fault(keys: Sequence[str | int], message: str) -> str:
    steps = (f"[{key}]" if isinstance(key, int) else f".{key if key.isidentifier() else quoted(key)}" for key in keys)
    return f"{''.join(steps).lstrip('.')}: {message.rstrip('.')}"


def _damaged(path: Path, faults: Sequence[str]) -> InputError:
    found = "; ".join(faults[:_MOST_SHOWN])
    return InputError(f"{path} is damaged: {found}. Get an unchanged copy, or run the analysis again.")
