"""Results as users hold them: with DataFrames, a summary, and a report to write."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from mireport.results import COLUMNS, StoredResults

if TYPE_CHECKING:
    import pandas as pd


# The report's libraries take a second to import, so they load on first use.
class Results(StoredResults):
    """Each table is a DataFrame attribute, such as `results.tests`, and a list of records in `tables`."""

    def write(
        self, directory: str | Path, formats: Iterable[str] | None = None, *, templates: str | Path | None = None
    ) -> list[Path]:
        """Write results.json and the report, by default in the spec's formats. Returns the files written."""
        from mireport.report.write import write_results

        return write_results(self, directory, formats, templates=templates)

    def __getattr__(self, table: str) -> "pd.DataFrame":
        if table not in COLUMNS:
            raise AttributeError(f"Results has no table {table!r}")
        import pandas as pd

        return pd.DataFrame(self.tables[table], columns=list(COLUMNS[table]))

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *COLUMNS]

    def __repr__(self) -> str:
        from mireport.report.summary import verdict_text

        with self.blaming_the_file():
            return verdict_text(self)

    def _repr_html_(self) -> str:
        from mireport.report.summary import verdict_html

        with self.blaming_the_file():
            return verdict_html(self)
