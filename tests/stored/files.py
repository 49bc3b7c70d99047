import json
import lzma
from pathlib import Path

FOLDER = Path(__file__).parent / "format-1"
NAMES = sorted(path.name.removesuffix(".json.xz") for path in FOLDER.iterdir())


def content(name):
    return json.loads(lzma.decompress((FOLDER / f"{name}.json.xz").read_bytes()))


def saved(stored, folder):
    path = folder / "results.json"
    path.write_text(json.dumps(stored), encoding="utf-8")
    return path
