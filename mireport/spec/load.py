"""From a file or a mapping to a checked spec: `extends`, paths, and all mistakes at once with file and line."""

import copy
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from mireport.errors import InputError
from mireport.spec import limits
from mireport.spec.document import Key, Node, mapping_document, read_document, shown_path
from mireport.spec.explain import explain
from mireport.spec.fields import Document, Mistake, Mistakes, sections_in, types_in
from mireport.spec.schema import AnalysisSettings, Calibration, Criteria, Spec

Model = TypeVar("Model", bound=BaseModel)
_LAB_SECTIONS: dict[str, type[BaseModel]] = {
    "criteria": Criteria,
    "analysis": AnalysisSettings,
    "calibration": Calibration,
}


class SpecError(InputError):
    """`draft` is the spec without its faulty keys, if that can stand: enough to check its column names as well."""

    draft: BaseModel | None = None
    faulty: frozenset[Key] = frozenset()  # the top-level keys that hold the mistakes


def load_spec(source: str | Path | Mapping[str, Any] | Spec) -> Spec:
    if isinstance(source, Spec):
        if source.extends is None or source._inherited is not None:
            return source
        source = source.model_dump(exclude_unset=True)  # built in Python, so `extends` has not been followed
    if isinstance(source, Mapping):
        return _load(mapping_document(source), [], Spec)
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"A spec is a path, a mapping or a Spec, not a {type(source).__name__}.")
    return load_file(source, Spec)


def load_file(path: str | Path, model: type[Model]) -> Model:
    """Load any pydantic model from YAML, TOML or JSON.

    Its `Path` fields are taken relative to the file that names them, and `extends` is followed if the model has that
    key. A `Document` remembers its lines, for `locate`.
    """
    return _load(*read_document(Path(os.path.abspath(os.path.expanduser(path)))), model)


def locate(spec: Document, *keys: Key) -> str:
    """Where a value was written, as 'spec.yaml, line 7 (scale.reverse)'. A key is a name or a place in a list."""
    return spec._source.where(keys)


def with_replications(spec: Spec, replications: int | None) -> Spec:
    if replications is None:
        return spec
    return spec.model_copy(update={"calibration": spec.calibration.model_copy(update={"replications": replications})})


def departures(spec: Spec) -> list[dict[str, str]]:
    """Where the study differs from what it extends: any criterion, and the other settings that the lab spells out."""
    if spec._inherited is None:
        return []
    inherited = spec._inherited.plain()
    rows = []
    for name, section in _LAB_SECTIONS.items():
        stated = inherited.get(name, {})
        lab, study = section.model_validate(stated).model_dump(), getattr(spec, name).model_dump()
        for key in lab:
            if (name == "criteria" or key in stated) and key != "seed":
                rows += _differences(f"{name}.{key}", lab[key], study[key])
    for key, policies in (("anchors", ("auto",)), ("partial", ("auto", "none"))):
        if (policy := str(inherited.get(key, "")).strip().lower()) in policies:
            own = getattr(spec, key)
            rows += _differences(key, policy, own if isinstance(own, str) else "declared")
    return rows


def _differences(key: str, lab: Any, study: Any) -> list[dict[str, str]]:
    if isinstance(lab, dict) or isinstance(study, dict):
        parts = lab if isinstance(lab, dict) else study
        lab, study = (side if isinstance(side, dict) else dict.fromkeys(parts, side) for side in (lab, study))
        return [row for part in parts for row in _differences(f"{key}.{part}", lab[part], study[part])]
    lab, study = (sorted(side) if isinstance(side, list) else side for side in (lab, study))
    return [] if lab == study else [{"key": key, "lab": _as_words(lab), "study": _as_words(study)}]


def _as_words(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(value) or "none"
    return "default" if value is None else str(value)


def _load(own: Node, problems: list[str], model: type[Model]) -> Model:
    own.value.pop("$schema", None)  # how JSON points editors to a schema
    _anchor_paths(own, model)
    inherited = _inherit(own, model, problems) if "extends" in model.model_fields else None
    source = own.over(inherited) if inherited else own
    if inherited and model is Spec:
        problems += _overridden_mistakes(inherited)
    loaded, mistakes = _validate(source.plain(), model, source)
    problems += [f"{source.where(keys)}: {message}" for keys, message in mistakes]
    if isinstance(loaded, Document):
        loaded._source, loaded._inherited = source, inherited
    if problems or loaded is None:
        error = SpecError(*dict.fromkeys(problems))
        error.draft, error.faulty = loaded, frozenset(keys[0] for keys, _ in mistakes if keys)
        raise error
    return loaded


def _validate(values: dict[str, Any], model: type[Model], source: Node) -> tuple[Model | None, list[Mistake]]:
    """Pydantic compares keys only once each is valid alone, so faulty ones are set aside for a second look."""
    try:
        return model.model_validate(values), []
    except ValidationError as error:
        mistakes = list(explain(error, model))
        faulty = [source.follow(detail["loc"])[1] for detail in error.errors()]
    rest = copy.deepcopy(values)
    for keys in faulty:
        _remove(rest, keys)
    try:
        model.model_validate(rest)
    except ValidationError as error:
        if all(isinstance(detail.get("ctx", {}).get("error"), Mistakes) for detail in error.errors()):
            # A contradiction in a section that lost a key may be only the echo of that loss.
            lost = {keys[0] for keys in faulty if keys} - {"scale", "analysis"}
            if any(keys[:2] == ["scale", "factors"] for keys in faulty):
                return None, mistakes
            echo = lost | ({"groups"} if lost & {"time", "pairs"} or lost - set(model.model_fields) else set())
            mistakes += [(keys, text) for keys, text in explain(error, model) if not keys or keys[0] not in echo]
    try:
        return model.model_validate(rest, context={"draft": True}), mistakes
    except ValidationError:
        return None, mistakes


def _remove(values: Any, keys: Sequence[Key]) -> None:
    """Remove the innermost named key on the way: a faulty element takes its list with it."""
    named = [place for place, key in enumerate(keys) if isinstance(key, str)]
    if named:
        with suppress(LookupError):
            for key in keys[: named[-1]]:
                values = values[key]
            del values[keys[named[-1]]]


def _inherit(own: Node, model: type[BaseModel], problems: list[str]) -> Node | None:
    chain = [own]
    while (link := chain[-1].child("extends")) and isinstance(link.value, Path):
        files = [node.file for node in chain if node.file]
        if os.path.realpath(link.value) in map(os.path.realpath, files):
            circle = " extends ".join(shown_path(file) for file in [*files, link.value])
            raise InputError(f"{link.where(['extends'])}: the files form a cycle: {circle}. Remove one `extends`.")
        if len(chain) > limits.SPEC_DEPTH:
            raise InputError(f"{link.where(['extends'])}: more than {limits.SPEC_DEPTH} files extend one another.")
        if not os.path.isfile(link.value):
            message = f"the file {shown_path(link.value)} does not exist. A path is relative to the file that names it."
            raise InputError(f"{link.where(['extends'])}: {message}")
        parent, repeats = read_document(link.value)
        problems += repeats
        parent.value.pop("$schema", None)
        _anchor_paths(parent, model)
        chain.append(parent)
    inherited = None
    for parent in reversed(chain[1:]):
        inherited = parent.over(inherited) if inherited else parent
    return inherited


def _overridden_mistakes(inherited: Node) -> list[str]:
    """`departures` quotes the lab's values, so they must be valid even where the study replaces them."""
    problems = []
    for name, section in _LAB_SECTIONS.items():
        try:
            section.model_validate(inherited.plain().get(name, {}))
        except ValidationError as error:
            problems += [f"{inherited.where([name, *keys])}: {text}" for keys, text in explain(error, section)]
    return problems


def _anchor_paths(node: Node, model: type[BaseModel]) -> None:
    for name, field in model.model_fields.items():
        if not (child := node.child(name)):
            continue
        for part in child.value if isinstance(child.value, list) else [child]:
            if Path in types_in(field.annotation) and isinstance(part.value, str | Path) and part.value:
                # Backslashes are Windows' separators: a lab's specs travel between systems.
                written = os.path.expanduser(str(part.value).replace("\\", "/").replace("\0", ""))
                part.value = Path(os.path.abspath((part.file.parent if part.file else Path()) / written))
            for section in sections_in(field.annotation):
                _anchor_paths(part, section)
