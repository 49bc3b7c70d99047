"""A YAML, TOML or JSON file as a tree in which every value knows its file and line."""

import json
import os
import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import BaseModel
from ruamel.yaml import YAML, MappingNode, SequenceNode, YAMLError

from mireport.errors import InputError
from mireport.spec import limits
from mireport.spec.encoding import decode
from mireport.spec.phrases import quoted

Key = str | int


@dataclass
class Node:
    """Nodes always compare equal, so that specs that say the same are equal wherever they came from."""

    value: Any = field(compare=False)  # a scalar, a list of nodes, or a dict of them by key
    file: Path | None = field(default=None, compare=False)
    line: int | None = field(default=None, compare=False)
    blank: bool = field(default=False, compare=False)  # a YAML key with nothing after it, not even `null`

    def plain(self) -> Any:
        """Ordinary lists and dicts. A key without a value counts as not given."""
        if isinstance(self.value, dict):
            return {key: node.plain() for key, node in self.value.items() if node.value is not None}
        return [node.plain() for node in self.value] if isinstance(self.value, list) else self.value

    def child(self, key: Key) -> "Node | None":
        if isinstance(self.value, list):
            return self.value[key] if isinstance(key, int) and 0 <= key < len(self.value) else None
        return self.value.get(key) if isinstance(self.value, dict) else None

    def follow(self, keys: Sequence[Key]) -> tuple["Node", list[Key]]:
        """The deepest node on the way, and the keys that led there. Keys that the file lacks are stepped over."""
        node, taken = self, []
        for key in keys:
            if child := node.child(key):
                node = child
                taken.append(key)
        return node, taken

    def where(self, keys: Sequence[Key] = ()) -> str:
        """'spec.yaml, line 7 (scale.reverse)'."""
        node, _ = self.follow(keys)
        dotted = ".".join(key for key in keys if isinstance(key, str))
        if node.file is None:
            return dotted or "The spec"
        return shown_path(node.file) + (f", line {node.line}" if node.line else "") + (f" ({dotted})" if dotted else "")

    def over(self, base: "Node") -> "Node":
        """Nested keys merge; lists, values and null replace. A heading with nothing under it changes nothing."""
        if not isinstance(base.value, dict):
            return self
        if not isinstance(self.value, dict):
            return base if self.blank else self
        own = {key: node.over(base.value[key]) if key in base.value else node for key, node in self.value.items()}
        return Node(base.value | own, self.file, self.line)


def shown_path(path: Path) -> str:
    """Relative to the working folder if it lies inside."""
    return str(path.relative_to(os.getcwd()) if path.is_relative_to(os.getcwd()) else path)


def read_document(path: Path) -> tuple[Node, list[str]]:
    """The tree, and the mistakes that do not prevent reading it."""
    builder = _Builder(path)
    text = _read_text(path)
    try:
        if path.suffix.lower() == ".toml":
            root = builder.from_values(tomllib.loads(text, parse_float=str))
            _find_lines(root, text)
        elif path.suffix.lower() == ".json":
            root = builder.from_values(json.loads(text, parse_float=str, object_pairs_hook=_Pairs))
            _find_lines(root, text)
        else:
            root = builder.from_yaml(YAML(typ="base", pure=True).compose(text))
    except YAMLError as error:
        raise InputError(_yaml_problem(path, text, error)) from None
    except json.JSONDecodeError as error:
        raise InputError(f"{shown_path(path)}, line {error.lineno}: this is not valid JSON: {error.msg}.") from None
    except ValueError as error:
        hint = " A key is given twice: keep one." if re.search("overwrite|twice|Duplicate", str(error)) else ""
        raise InputError(f"{shown_path(path)}: this is not valid {path.suffix[1:].upper()}: {error}.{hint}") from None
    except RecursionError:
        raise builder.too_large() from None
    if root.value is None or root.value == {}:
        raise InputError(f"{shown_path(path)} is empty. `mireport init DATA` writes a spec to start from.")
    if not isinstance(root.value, dict):
        raise InputError(
            f"{shown_path(path)} is not a spec: it must hold keys such as data, groups and scale. "
            "`mireport init DATA` writes a spec for a data file."
        )
    return Node(root.value, path), [
        f"{again.where()}: the key {quoted(key)} is given twice (first on line {first.line}). Rename or remove one."
        for key, first, again in builder.repeats
    ]


def mapping_document(mapping: Mapping[str, Any]) -> Node:
    return _Builder(None).from_values(mapping)


def _read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            content = file.read(limits.SPEC_BYTES + 1)
    except FileNotFoundError:
        raise InputError(f"The spec {shown_path(path)} does not exist. Check its name and folder.") from None
    except OSError as error:
        raise InputError(f"The spec {shown_path(path)} cannot be read: {error.strerror}.") from None
    if len(content) > limits.SPEC_BYTES:
        raise InputError(f"{shown_path(path)} is over the limit for a spec, {limits.SPEC_BYTES:,} bytes. Is it data?")
    if (text := decode(content)) is None:
        raise InputError(f"{shown_path(path)} is not text in UTF-8. A spec is YAML, TOML or JSON, saved as UTF-8.")
    return re.sub(r"\r\n?", "\n", str(text)).replace("\u00a0", " ")  # text pasted from a web page or Word


class _Pairs(list[tuple[str, Any]]):
    """A JSON object with its repeated keys kept."""


class _Builder:
    def __init__(self, file: Path | None) -> None:
        self.file = file
        self.size = 0
        self.repeats: list[tuple[str, Node, Node]] = []

    def from_values(self, value: Any, depth: int = 0) -> Node:
        self._count(depth)
        if isinstance(value, BaseModel):
            value = value.model_dump()
        if isinstance(value, Mapping | _Pairs):
            pairs = value.items() if isinstance(value, Mapping) else value
            return Node(self._keyed([(str(key), self.from_values(item, depth + 1)) for key, item in pairs]), self.file)
        value = value.tolist() if hasattr(value, "tolist") else value  # NumPy and pandas values, such as df.columns
        if isinstance(value, list | tuple | range):
            return Node([self.from_values(item, depth + 1) for item in value], self.file)
        return Node(value, self.file)

    def from_yaml(self, source: Any, depth: int = 0) -> Node:
        """Every scalar stays text, so NO, 010 and 1.10 survive as labels."""
        self._count(depth)
        if source is None:
            return Node(None, self.file)
        line = source.start_mark.line + 1
        if isinstance(source, SequenceNode):
            return Node([self.from_yaml(item, depth + 1) for item in source.value], self.file, line)
        if not isinstance(source, MappingNode):
            return Node(source.value, self.file, line)
        pairs: list[tuple[str, Node]] = []
        inherited: dict[str, Node] = {}
        for key, value in source.value:
            node = self.from_yaml(value, depth + 1)
            node.line = key.start_mark.line + 1
            if not isinstance(key.value, str):
                raise InputError(f"{node.where()}: a key must be a name. Put text with brackets or braces in quotes.")
            if node.value in ("", "~", "null", "Null", "NULL") and not value.style:
                node.value, node.blank = None, not node.value
            if node.blank and source.flow_style:
                raise InputError(
                    f"{node.where()}: {quoted(key.value)} stands in braces without a value. Put a space after each "
                    "colon, quotes around text with a comma, and a list in square brackets."
                )
            merged = node.value if isinstance(node.value, list) else [node]
            if key.value == "<<" and all(isinstance(part.value, dict) for part in merged):
                for part in merged:
                    inherited = part.value | inherited
            else:
                pairs.append((key.value, node))
        return Node(inherited | self._keyed(pairs), self.file, line)

    def too_large(self) -> InputError:
        return InputError(
            f"{Node(None, self.file).where()} is over the limit for a spec: "
            f"{limits.SPEC_VALUES:,} values, nested at most {limits.SPEC_DEPTH} deep."
        )

    def _keyed(self, pairs: list[tuple[str, Node]]) -> dict[str, Node]:
        nodes: dict[str, Node] = {}
        for key, node in pairs:
            if nodes.setdefault(key, node) is not node:
                self.repeats.append((key, nodes[key], node))
                if self.file and self.file.suffix.lower() == ".json":
                    raise InputError(f"{node.where()}: the key {quoted(key)} is given twice. Rename or remove one.")
        return nodes

    def _count(self, depth: int) -> None:
        self.size += 1
        if self.size > limits.SPEC_VALUES or depth > limits.SPEC_DEPTH:
            raise self.too_large()


def _find_lines(root: Node, text: str) -> None:
    """The TOML and JSON readers keep no positions, so each key is looked for after its parent."""
    text = re.sub(r"(?m)^[ \t]*#.*", "", text)

    def visit(node: Node, start: int, line: int) -> None:
        if isinstance(node.value, dict):
            for key, child in node.value.items():
                place(child, rf"(?<![\w-]){re.escape(key)}[\"']?\s*[=:.\]]", start, line)
        elif isinstance(node.value, list):
            for child in node.value:
                first = next(iter(child.value), "") if isinstance(child.value, dict) else child.value
                start, line = place(child, "" if isinstance(first, list) else re.escape(str(first)), start, line)
                start += 1

    def place(node: Node, pattern: str, start: int, line: int) -> tuple[int, int]:
        if found := re.compile(pattern).search(text, start):
            start, line = found.start(), line + text.count("\n", start, found.start())
        node.line = line
        visit(node, start, line)
        return start, line

    visit(root, 0, 1)


def _yaml_problem(path: Path, text: str, error: YAMLError) -> str:
    mark, opened = getattr(error, "problem_mark", None), getattr(error, "context_mark", None)
    problem = getattr(error, "problem", None) or str(error).splitlines()[0]
    where = shown_path(path) + (f", line {mark.line + 1}" if mark else "")
    line = "".join(text.split("\n")[mark.line : mark.line + 1]) if mark else ""
    if "single document" in str(error):
        fix = "A spec is one document: remove the second '---'."
    elif "\t" in line:
        fix = "Indent with spaces, not tabs."
    elif "escape" in problem:
        fix = "Write a path with forward slashes, or in single quotes."
    else:
        since = f" from line {opened.line + 1} on" if opened and mark and opened.line < mark.line else ""
        fix = f"Check the indentation and brackets{since}, and put text with : [ ] {{ }} , # ? or % in quotes."
    return f"{where}: this is not valid YAML: {problem}. {fix}"
