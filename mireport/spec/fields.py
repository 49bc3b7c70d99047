"""The kinds of value that specs are made of."""

import os
from collections.abc import Iterator, Sequence
from datetime import date
from pathlib import Path
from typing import Annotated, Any, get_args

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Discriminator, Field, PrivateAttr, Tag

from mireport.spec.document import Key, Node

Mistake = tuple[Sequence[Key], str]


class Mistakes(ValueError):
    """Raised by a validator to report several mistakes, each under its own keys."""

    def __init__(self, mistakes: Sequence[Mistake]) -> None:
        super().__init__(" ".join(message for _, message in mistakes))
        self.mistakes = mistakes


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)


class Document(Section):
    """A section that is a whole file, and remembers where its values were written."""

    _source: Node = PrivateAttr(default_factory=lambda: Node({}))
    _inherited: Node | None = PrivateAttr(default=None)  # what the files that it extends say


def as_list(value: Any) -> Any:
    return [value] if isinstance(value, str | int | float | dict | BaseModel) else value


def _as_text(value: Any) -> Any:
    return str(value) if isinstance(value, int | float | date) else value


def _lower_case(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def _absolute(path: Path) -> Path:
    if "\0" in str(path):
        raise ValueError("A path cannot hold a null character.")
    return Path(os.path.abspath(os.path.expanduser(path)))


def _no_repeats(values: list[Any]) -> list[Any]:
    return list(dict.fromkeys(values))


Text = Annotated[str, Field(min_length=1), BeforeValidator(_as_text, json_schema_input_type=str | float | bool)]
Texts = Annotated[list[Text], BeforeValidator(as_list)]
Code = Annotated[str, BeforeValidator(_as_text, json_schema_input_type=str | float | bool)]
Share = Annotated[float, Field(ge=0, le=1)]
AbsolutePath = Annotated[Path, AfterValidator(_absolute)]
AnyCase = BeforeValidator(_lower_case)
OneOrMore = BeforeValidator(as_list)
Distinct = AfterValidator(_no_repeats)

# A union is chosen by the value's form, so that a mistake is reported once and not once for each alternative.
One, Many = Tag("<one>"), Tag("<many>")
ByForm = Discriminator(lambda value: (Many if isinstance(value, list | tuple | dict | Section) else One).tag)
ByNaming = Discriminator(lambda value: (Many if isinstance(value, dict) else One).tag)  # a list counts as one


def types_in(annotation: Any) -> Iterator[Any]:
    """The annotation and all that it is built from."""
    yield annotation
    for argument in get_args(annotation):
        yield from types_in(argument)


def sections_in(annotation: Any) -> list[type[BaseModel]]:
    return [kind for kind in types_in(annotation) if isinstance(kind, type(BaseModel))]
