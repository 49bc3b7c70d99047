"""From a file to a table, by the file's extension."""

import os
from collections.abc import Collection
from pathlib import Path

from mireport.data.reading.statistical import READSTAT, read_statistical
from mireport.data.reading.stored import read_parquet
from mireport.data.reading.table import Table
from mireport.errors import InputError
from mireport.spec import limits
from mireport.spec.document import shown_path
from mireport.spec.phrases import nearest, quoted

_WORKBOOKS = {"xlsx", "xlsm", "xlsb", "xls", "ods"}
_NOT_READ = {
    **dict.fromkeys(["zip", "gz", "bz2", "xz", "7z"], "Unpack it first."),
    **dict.fromkeys(["json", "feather", "omv", "jasp", "numbers", "pdf", "docx"], "Export the data as CSV."),
}


def read_table(
    path: Path,
    wanted: Collection[str] = (),
    sheet: str | None = None,
    delimiter: str | None = None,
    encoding: str | None = None,
) -> Table:
    """The wanted columns, or all. Their names also tell which sheet, delimiter and row hold the header."""
    kind = path.suffix.lower()[1:]
    try:
        _check_file(path, kind)
        if kind in _WORKBOOKS:
            from mireport.data.reading.workbook import read_workbook

            return read_workbook(path, wanted, sheet)
        if kind in READSTAT:
            return read_statistical(path, wanted, encoding)
        if kind in ("rds", "rdata", "rda"):
            from mireport.data.reading.r_data import read_r

            return read_r(path, wanted, encoding)
        if kind in ("parquet", "pq"):
            return read_parquet(path, wanted)
    except (InputError, ImportError, MemoryError):
        raise
    except PermissionError:
        raise InputError(f"{shown_path(path)} may not be read. Close it in other programs; check its rights.") from None
    except Exception as error:  # each library has its own errors for a damaged file
        raise InputError(
            f"{path.name} cannot be read as a .{kind} file ({quoted(error)}). It may be damaged, locked with a "
            "password or in another format than its name says. Save it again."
        ) from error
    from mireport.data.reading.delimited import read_delimited

    return read_delimited(path, wanted, delimiter, encoding)


def missing_file(path: Path) -> str | None:
    """What to say if there is no such file."""
    if os.path.isfile(path):
        return None
    if os.path.exists(path):
        return f"{shown_path(path)} is not a file. Name the data file itself."
    neighbours = os.listdir(path.parent) if os.path.isdir(path.parent) and os.access(path.parent, os.R_OK) else []
    match = nearest(path.name, neighbours)
    hint = f"Did you mean {quoted(match)}?" if match else "Check its name and folder."
    return f"The data file {shown_path(path)} does not exist. {hint}"


def _check_file(path: Path, kind: str) -> None:
    if problem := missing_file(path):
        raise InputError(problem)
    if kind in _NOT_READ:
        raise InputError(f"{path.name}: mireport does not read .{kind} files. {_NOT_READ[kind]}")
    with path.open("rb") as file:
        size = os.fstat(file.fileno()).st_size
    if size == 0:
        raise InputError(f"{path.name} is empty. Export the data again.")
    if size > limits.DATA_BYTES:
        raise InputError(f"{path.name} is over the limit of {limits.DATA_BYTES:,} bytes. Export only what is needed.")
