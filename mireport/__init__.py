"""Measurement invariance reports from one spec."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mireport.api import Results
    from mireport.errors import InputError
    from mireport.pipeline import run
    from mireport.spec.schema import Spec

__all__ = ["InputError", "Results", "Spec", "run"]

# Every calibration worker imports this file, so the names load on first use.
_HOMES = {"InputError": "errors", "Results": "api", "Spec": "spec.schema", "run": "pipeline"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'mireport' has no attribute {name!r}")
    return getattr(import_module(f"mireport.{_HOMES[name]}"), name)
