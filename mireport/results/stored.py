"""The tidy tables of one analysis, to and from results.json."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from pydantic import ValidationError

from mireport.errors import InputError
from mireport.results.migrations import FORMAT, migrate
from mireport.results.schema import file_type
from mireport.results.tables import COLUMNS, Row, Tables, plain
from mireport.spec.schema import Spec
from mireport.versions import versions


@dataclass(frozen=True, repr=False)
class StoredResults:
    """All that results.json holds. `mireport.Results` adds the ways to show it."""

    spec: dict[str, Any]  # resolved, with every default filled in
    versions: dict[str, str]
    data: dict[str, Any]  # file, sha256, rows and reading
    tables: Tables
    # The spec that was run, with this machine's paths. It is never stored, so results that were read have none.
    origin: Spec | None = field(default=None, compare=False)

    @classmethod
    def of_run(cls, spec: Spec, data: dict[str, Any], parts: Iterable[Mapping[str, list[Row]]]) -> Self:
        """Join the parts table by table. A row that does not match its record type is an error."""
        tables: Tables = {table: [] for table in COLUMNS}
        for part in parts:
            for table, rows in part.items():
                tables[table] += rows
        results = cls(spec.model_dump(mode="json"), dict(versions()), data, tables, spec)
        file_type().validate_python(results._head() | tables)
        return results

    @classmethod
    def collect(cls, spec: Row, versions: dict[str, str], data: Row, tables: Mapping[str, Iterable[Row]]) -> Self:
        """Every record gets all of its table's fields, as plain JSON values."""
        complete = {
            table: [{column: plain(record.get(column)) for column in columns} for record in tables.get(table, ())]
            for table, columns in COLUMNS.items()
        }
        return cls.of_run(Spec.model_validate(spec), data, [complete])

    @classmethod
    def read(cls, path: str | Path) -> Self:
        try:
            stored = json.loads(Path(path).read_bytes())
            if stored["schema"] > FORMAT:
                raise InputError(f"{path} was written by a newer mireport (format {stored['schema']}). Upgrade.")
            stored = migrate(stored)
            file_type().validate_python(stored)
        except OSError as error:
            raise InputError(f"{path} cannot be read: {error.strerror}.") from error
        except (ValidationError, ValueError, KeyError, TypeError, AttributeError) as error:
            raise InputError(f"{path} is not a results.json that mireport wrote ({error!r}).") from error
        return cls(stored["spec"], stored["versions"], stored["data"], {table: stored[table] for table in COLUMNS})

    def to_json(self) -> str:
        """One record a line, so that two files can be compared with diff."""
        dump = json.JSONEncoder(allow_nan=False, ensure_ascii=False).encode
        parts = [f"{dump(key)}: {dump(value)}" for key, value in self._head().items()]
        parts += [f"{dump(table)}: [\n" + ",\n".join(map(dump, rows)) + "\n]" for table, rows in self.tables.items()]
        return "{\n" + ",\n".join(parts) + "\n}\n"

    def _head(self) -> dict[str, Any]:
        return {"schema": FORMAT, "spec": self.spec, "versions": self.versions, "data": self.data}
