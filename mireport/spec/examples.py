"""The bundled specs, for `init --example`."""

from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path

from mireport.errors import InputError
from mireport.files import replace_file
from mireport.spec.document import read_document
from mireport.spec.load import load_spec
from mireport.spec.phrases import listing, nearest, quoted

_CREDITS = "README.md"  # beside the data


def examples() -> dict[str, Path]:
    """By name. A lab's profile has no scale, and is copied with the specs that extend it."""
    paths = sorted(path for path in _home().iterdir() if path.suffix in (".yaml", ".toml", ".json"))
    return {path.stem: path for path in paths if {"scale", "extends"} & read_document(path)[0].value.keys()}


def example_list() -> str:
    titles = {name: load_spec(path).title or "" for name, path in examples().items()}
    return "\n".join(f"  {name:{max(map(len, titles))}}  {title}" for name, title in titles.items())


def copy_example(name: str, folder: Path) -> list[Path]:
    """Returns the copies, the spec first. A file that is there already and differs is never replaced."""
    known = examples()
    if (source := known.get(Path(name).stem)) is None:
        hint = f" Did you mean {quoted(match)}?" if (match := nearest(name, known)) else ""
        raise InputError(f"There is no example {quoted(name)}.{hint} The examples are:\n{example_list()}")
    copies = {folder / path.relative_to(_home()): path.read_bytes() for path in _parts(source)}
    if taken := [copy for copy, content in copies.items() if copy.exists() and copy.read_bytes() != content]:
        raise InputError(f"This would replace {listing(taken)}. Choose another folder with --out.")
    return [replace_file(copy, content) for copy, content in copies.items()]


def _home() -> Path:
    return Path(str(files("mireport.specs")))


def _parts(source: Path) -> Iterator[Path]:
    spec = load_spec(source)
    yield source
    if spec.extends:
        yield spec.extends
    if spec.data.path:
        yield spec.data.path
        yield from spec.data.path.parent.glob(_CREDITS)
