"""The files that released versions wrote. README.md lists them."""

import json
import lzma
from pathlib import Path

HOME = Path(__file__).parent
FILES = sorted(
    (path.name.removesuffix(".json.xz"), int(path.parent.name.removeprefix("format-")))
    for path in HOME.glob("format-*/*.json.xz")
)
NAMES = [name for name, version in FILES if version == 1]


def content(name, version=1):
    return json.loads(lzma.decompress((HOME / f"format-{version}" / f"{name}.json.xz").read_bytes()))


def saved(stored, folder):
    path = folder / "results.json"
    path.write_text(json.dumps(stored), encoding="utf-8")
    return path
