"""The tidy tables of one analysis, to and from results.json."""

import json
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from mireport.results import privacy
from mireport.results.checking import blaming, read_checked
from mireport.results.logo import Logo, encode_logo, read_logo
from mireport.results.migrations import FORMAT
from mireport.results.schema import file_type
from mireport.results.tables import COLUMNS, Row, Tables
from mireport.spec.schema import Spec
from mireport.versions import versions


@dataclass(frozen=True, repr=False)
class StoredResults:
    """All that results.json holds. `mireport.Results` adds the ways to show it."""

    spec: dict[str, Any]  # resolved, with every default filled in
    versions: dict[str, str]
    data: dict[str, Any]  # file, sha256, rows and reading
    tables: Tables
    logo: Logo | None = None
    # The spec that was run, with this machine's paths. It is never stored, so results that were read have none.
    origin: Spec | None = field(default=None, compare=False)
    read_from: Path | None = field(default=None, compare=False)

    @classmethod
    def of_run(cls, spec: Spec, data: dict[str, Any], parts: Iterable[Mapping[str, list[Row]]]) -> Self:
        """Join the parts table by table. A row that does not match its record type is an error."""
        tables: Tables = {table: [] for table in COLUMNS}
        for part in parts:
            for table, rows in part.items():
                tables[table] += rows
        logo = None
        with suppress(OSError, ValueError):  # writing the report says why it is left out
            logo = read_logo(spec.report.logo) if spec.report.logo else None
        results = cls(spec.model_dump(mode="json"), dict(versions()), data, tables, logo, origin=spec).shareable()
        file_type().validate_python(results._head() | results.tables)
        return results

    @classmethod
    def read(cls, path: str | Path) -> Self:
        """A file of any earlier format, whole. One that is damaged is an `InputError`."""
        stored = read_checked(Path(path))
        tables = {table: stored[table] for table in COLUMNS}
        return cls(stored["spec"], stored["versions"], stored["data"], tables, stored["logo"], read_from=Path(path))

    def shareable(self) -> Self:
        """A copy without folders, and if the report is anonymous without the authors, lab, logo and file names."""
        anonymous = self.spec["report"]["anonymous"]
        notices = privacy.shareable_notices(self.tables["notices"], self.data["file"], anonymous)
        tables = self.tables | {"notices": notices}
        return replace(
            self,
            spec=privacy.shareable_spec(self.spec),
            versions=self.versions.copy(),
            data=privacy.shareable_data(self.data, anonymous),
            tables={table: [row.copy() for row in rows] for table, rows in tables.items()},
            logo=None if anonymous else self.logo,
        )

    def blaming_the_file(self) -> AbstractContextManager[None]:
        """Within this, a failure to show results that were read is reported as damage to their file."""
        return blaming(self.read_from) if self.read_from else nullcontext()

    def to_json(self) -> str:
        """One record a line, so that two files can be compared with diff."""
        shared, dump = self.shareable(), json.JSONEncoder(allow_nan=False, ensure_ascii=False).encode
        parts = [f"{dump(key)}: {dump(value)}" for key, value in shared._head().items()]
        parts += [f"{dump(table)}: [\n" + ",\n".join(map(dump, rows)) + "\n]" for table, rows in shared.tables.items()]
        return "{\n" + ",\n".join(parts) + "\n}\n"

    def _head(self) -> dict[str, Any]:
        logo = self.logo and encode_logo(self.logo)
        return {"schema": FORMAT, "spec": self.spec, "versions": self.versions, "data": self.data, "logo": logo}
