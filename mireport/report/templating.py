"""The Jinja environments of HTML, LaTeX and R, and where their templates come from."""

import hashlib
import os
import pickle
import tempfile
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from enum import Enum
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path, PurePath
from types import ModuleType
from typing import Any

import jinja2
from jinja2.bccache import Bucket
from jinja2.sandbox import SandboxedEnvironment
from pydantic import BaseModel

from mireport.results import StoredResults

TEMPLATES = Path(str(files("mireport.templates")))

_OF_RESULTS = {"spec", "versions", "data", "tables"}
_OF_NUMPY = {"tofile", "dump", "ctypes"}


class _InertEnvironment(SandboxedEnvironment):
    """Jinja's sandbox hides Python's internals. This one also hides all that could read or write a file."""

    def is_safe_attribute(self, obj: Any, attr: str, value: Any) -> bool:
        return super().is_safe_attribute(obj, attr, value) and _is_inert(obj, attr, value)


def _is_inert(owner: Any, name: str, value: Any) -> bool:
    if isinstance(owner, PurePath) or type(owner).__module__.startswith("mireport.report.figures."):
        return False
    if isinstance(owner, StoredResults):  # its DataFrames can write, as it can itself
        return name in _OF_RESULTS
    if isinstance(owner, ModuleType) and _is_ours(owner.__name__):  # but not what the module has imported
        if isinstance(value, ModuleType):
            return value.__name__ == f"{owner.__name__}.{name}"
        return not callable(value) or _is_ours(getattr(value, "__module__", None) or "")
    if isinstance(owner, type) and _is_ours(owner.__module__):  # its methods would get round the rules for instances
        return isinstance(value, Enum)
    if isinstance(owner, BaseModel):
        return not hasattr(BaseModel, name)
    if type(owner).__module__ == "numpy":
        return name not in _OF_NUMPY
    return not isinstance(getattr(value, "__self__", None), type)  # a class method, such as `Look.of`, may load a file


def _is_ours(module: str) -> bool:
    return module.startswith("mireport.")


class _CompiledTemplates(jinja2.FileSystemBytecodeCache):
    """In the user's temporary folder. It only saves time, so a full disk or a damaged file is passed over."""

    def load_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError, EOFError, pickle.UnpicklingError):
            super().load_bytecode(bucket)

    def dump_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):
            super().dump_bytecode(bucket)


def _compiled_templates(syntax: dict[str, Any]) -> jinja2.BytecodeCache | None:
    """Jinja notices a change of the template or of Python, but not of itself or of its options."""
    mark = hashlib.sha256(repr((jinja2.__version__, version("mireport"), syntax)).encode()).hexdigest()[:12]
    with suppress(OSError, RuntimeError):  # there is no folder that is the user's alone
        # On Windows Jinja does not check whose folder it is, and a cached file is code.
        if os.name == "nt" and not Path(tempfile.gettempdir()).resolve().is_relative_to(Path.home()):
            return None
        return _CompiledTemplates(pattern=f"mireport-{mark}-%s.cache")
    return None


def sandbox(lab_templates: Path | None, **syntax: Any) -> SandboxedEnvironment:
    """A lab's folder comes first, and can extend our file of the same name as `mireport/NAME`."""
    ours = jinja2.FileSystemLoader(TEMPLATES)
    labs = [jinja2.FileSystemLoader(lab_templates)] if lab_templates else []
    return _InertEnvironment(
        loader=jinja2.ChoiceLoader([*labs, ours, jinja2.PrefixLoader({"mireport": ours})]),
        undefined=jinja2.StrictUndefined,
        optimized=False,  # folding constants costs more than it saves in one rendering
        bytecode_cache=None if lab_templates else _compiled_templates(syntax),  # no copy of a lab's text is left
        **syntax,
    )


@contextmanager
def blaming_templates_in(folder: Path | None) -> Iterator[None]:
    """Python's own errors, such as a division by zero, become template errors where a lab's line raised them."""
    try:
        yield
    except (ArithmeticError, LookupError, TypeError, ValueError) as error:
        lines = [line for line in traceback.extract_tb(error.__traceback__) if not line.filename.endswith(".py")]
        if isinstance(error, jinja2.TemplateError) or not (folder and lines):
            raise
        if not (file := Path(lines[-1].filename)).resolve().is_relative_to(folder.resolve()):
            raise
        raise jinja2.TemplateRuntimeError(f"{file.name}, line {lines[-1].lineno}: {error!r}") from error
