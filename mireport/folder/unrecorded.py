"""Output that no manifest records: that of mireport 0.1, or a copy that lost its hidden files.

Nothing shows whether such a file was edited, so it is kept in an archive when it has to make way.
"""

import io
import json
import os
import re
import zipfile
from collections.abc import Iterable
from contextlib import suppress
from itertools import count
from pathlib import Path

from mireport.folder.identity import Identity, Origin
from mireport.folder.names import RATES, RESULTS, SCRIPT, STUDY

_OUR_HTML = b"""content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">"""
_OUR_PDF = "%PDF-1.7\n%🖤".encode()  # WeasyPrint's
_OPENINGS = {
    SCRIPT: b"# Repeats the report's",
    RATES: "\ufeffcondition,items,".encode(),
}


def stored_study(folder: Path, origin: Origin) -> tuple[str, Identity] | None:
    """The file that says which study is in the folder, and that study. `origin` is that of the study to come."""
    with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
        stored = json.loads((folder / RESULTS).read_bytes())
        if "mireport" in stored["versions"]:
            data = _data_file(stored["spec"]["data"].get("path"), folder, origin)
            return RESULTS, Identity.of(folder, Origin(data=data), stored["spec"], stored["data"])
    with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
        stored = json.loads((folder / STUDY).read_bytes())
        if "mireport" in stored["versions"]:
            return STUDY, Identity.of(folder, Origin(), stored["study"], {})
    return None


def seems_ours(path: Path) -> bool:
    """By the marks that our writers leave. A document that Word or a PDF viewer has saved lacks them."""
    if not path.is_file():
        return False
    content = path.read_bytes()
    if path.parent.name in ("tables", "figures") and path.stem != "report":
        return path.suffix != ".csv" or content.startswith("\ufeff".encode())
    if path.suffix == ".docx":
        with suppress(zipfile.BadZipFile, KeyError), zipfile.ZipFile(path) as document:
            unsaved = re.search(rb"<cp:lastModifiedBy/>.*<cp:revision>1<", document.read("docProps/core.xml"), re.S)
            return bool(unsaved) and content[-22:].startswith(b"PK\x05\x06")
    if path.suffix == ".pdf":
        return content.startswith(_OUR_PDF) and content.count(b"%%EOF") == 1 and content.rstrip().endswith(b"%%EOF")
    if path.suffix == ".html":
        return _OUR_HTML in content and content.rstrip().endswith(b"</html>")
    if path.suffix == ".tex":
        return content.partition(b"\n")[0].rstrip().endswith(b"xelatex, twice.")
    return path.name in _OPENINGS and content.startswith(_OPENINGS[path.name])


def archive(folder: Path, names: Iterable[str]) -> tuple[str, bytes]:
    """A name that is free in the folder, and the content."""
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as packed:
        for name in names:
            packed.write(folder / name, name)
    candidates = (f"earlier-report{f'-{number}' * (number > 1)}.zip" for number in count(1))
    return next(name for name in candidates if not os.path.lexists(folder / name)), stream.getvalue()


def _data_file(stored: str | None, folder: Path, origin: Origin) -> Path | None:
    """Where the data lay. The stored path is only compared, never opened."""
    if not stored or not origin.data or not (path := Path(stored)).is_absolute():
        return None
    if path.parent == origin.data.parent:  # in the folder named after it, a spec may have been given a newer file
        return origin.data if origin.spec and origin.spec.stem == folder.name else path
    # Two data folders of one project are two studies. Any other path is from before the project was moved.
    project = next((own for own in origin.data.parents[:-1] if folder.absolute().is_relative_to(own)), None)
    return path if project and path.is_relative_to(project) else None
