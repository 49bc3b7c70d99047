"""What `run`, `check` and `render` do, from files to files and an exit status."""

import os
import shlex
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

from mireport.cli.terminal import FAILED, UNUSABLE, describe_failure, progress_bar, say, warn
from mireport.errors import InputError
from mireport.results import Results
from mireport.spec import limits
from mireport.spec.fields import Document
from mireport.spec.load import SpecError, load_spec, locate, with_replications
from mireport.spec.phrases import listing, quoted
from mireport.spec.schema import Format, Report, Spec

DEFAULT_FOLDER = Path("reports")
_TO_SHORTEN = (
    "To shorten it, stop with Ctrl-C and lower --replications (0 skips it), raise --jobs, "
    "or name fewer methods in calibration.methods."
)


@dataclass(frozen=True)
class Options:
    formats: list[str] | None = None
    replications: int | None = None
    jobs: int | None = None


def parse_formats(given: Sequence[str] | None) -> list[str] | None:
    if not given:
        return None
    formats = [name.strip().lower() for text in given for name in text.split(",")]
    if unknown := [name for name in formats if name not in get_args(Format)]:
        raise InputError(f"--format: {quoted(unknown[0])} is not one of {listing(get_args(Format), last='or')}.")
    return formats


def run_specs(paths: Sequence[Path], out: Path | None, options: Options) -> int:
    """One spec that fails does not stop the others."""
    folders = _folder_names(paths)
    if len(paths) == 1:
        return _run(paths[0], out or DEFAULT_FOLDER / folders[0], options)[0]
    from mireport.report.write import write_index

    out = out or DEFAULT_FOLDER
    check_writable(out)
    entries: list[tuple[str, Results | str]] = []
    statuses = []
    for path, folder in zip(paths, folders, strict=True):
        say(f"== {path}")
        outcome: Results | str
        try:
            status, outcome = _run(path, out / folder, options)
        except Exception as error:
            status, outcome = describe_failure(error)
            warn(f"Error: {outcome}")
        entries.append((folder, outcome))
        statuses.append(status)
        say()
    say(f"Wrote {write_index(out, entries)}")
    if failed := [path for path, status in zip(paths, statuses, strict=True) if status]:
        warn(f"Not all was written for {len(failed)} of {len(paths)} specs: {listing(failed)}.")
    return FAILED if FAILED in statuses else UNUSABLE if failed else 0


def check_spec(path: Path) -> None:
    from mireport.cli.overview import overview
    from mireport.data.prepare import prepare
    from mireport.planning import choose_plan

    spec = _load(path)
    _check_branding(spec, spec.report, spec.report.formats)
    dataset = prepare(spec)
    say(overview(spec, dataset, [choose_plan(spec, grouping.responses) for grouping in dataset.groupings]))
    say(f"\nReady for: mireport run {shlex.quote(str(path))}")


def render_results(path: Path, out: Path | None, formats: list[str] | None) -> int:
    path = path / "results.json" if path.is_dir() else path
    results, folder = Results.read(path), out or path.parent
    # Written again, stored results would lose any field that a later version added.
    return _write(results, folder, formats, store=folder.resolve() != path.parent.resolve())


def say_next_steps(written: Sequence[Path]) -> None:
    """The spec comes first."""
    spec = shlex.quote(str(written[0]))
    say(f"Wrote {listing(written)}. Read the spec, then:\n  mireport check {spec}\n  mireport run {spec}")


def check_writable(folder: Path) -> None:
    """Before the work, not after it."""
    nearest = next(path for path in (folder.absolute(), *folder.absolute().parents) if os.path.exists(path))
    if not nearest.is_dir():
        raise OSError(f"{nearest} is a file, so {folder} cannot be a folder. Choose another --out.")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise OSError(f"There is no permission to write in {nearest}. Choose another --out.")


def check_output(spec: Document, report: Report, formats: Sequence[str], folder: Path) -> None:
    _check_branding(spec, report, formats)
    check_writable(folder)
    if "pdf" in formats:
        from mireport.report.pdf import pango_problem

        if problem := pango_problem():
            warn(f"Warning: {problem}")


def _run(path: Path, folder: Path, options: Options) -> tuple[int, Results]:
    spec = with_replications(_load(path), options.replications)
    formats = options.formats or list(spec.report.formats)
    check_output(spec, spec.report, formats, folder)
    from mireport.pipeline import run

    with progress_bar("Calibration", _TO_SHORTEN) as progress:
        results = run(spec, jobs=options.jobs, progress=progress, previous=folder)
    return _write(results, folder, formats), results


def _write(results: Results, folder: Path, formats: Sequence[str] | None, store: bool = True) -> int:
    from mireport.report.summary import verdict_text
    from mireport.report.write import ReportError, write_report

    try:
        written, problem = results.write(folder, formats) if store else write_report(results, folder, formats), None
    except ReportError as error:
        written, problem = [folder / "results.json"] * store + error.written, error
    say(verdict_text(results) + "\n")
    inner = Counter(path.parent for path in written if path.parent != folder)
    for line in [
        *(path for path in written if path.parent == folder),
        *(f"{n} files in {sub}" for sub, n in inner.items()),
    ]:
        say(f"Wrote {line}")
    if problem:
        warn(f"Error: {problem}")
    return FAILED if problem else 0


def _load(path: Path) -> Spec:
    """A spec with mistakes has its column names checked too, so that one round of mending is enough."""
    try:
        return load_spec(path)
    except SpecError as error:
        # With a faulty `data` or `time`, columns would seem absent that are not.
        if not isinstance(error.draft, Spec) or error.faulty - (Spec.model_fields.keys() - {"data", "time"}):
            raise
        raise InputError(*error.problems, *_column_problems(error.draft)) from None


def _column_problems(draft: Spec) -> Sequence[str]:
    from mireport.data.coding.columns import find_columns
    from mireport.data.prepare import open_table

    if len(draft.items) > limits.ITEMS or set(draft.items) & set(draft.scale.factors):
        return ()
    try:
        find_columns(draft, open_table(draft))
    except InputError as error:
        return error.problems
    return ()


def _check_branding(spec: Document, report: Report, formats: Sequence[str]) -> None:
    if set(formats) <= {"json"}:
        return
    problems = [
        f"{locate(spec, 'report', key)}: the {kind} {path} does not exist. Check its name and folder."
        for key, path, kind, exists in (
            ("logo", None if report.anonymous else report.logo, "file", os.path.isfile),
            ("templates", report.templates, "folder", os.path.isdir),
        )
        if path and not exists(path)
    ]
    if problems:
        raise InputError(*problems)


def _folder_names(paths: Sequence[Path]) -> list[str]:
    """By the spec's name; with its folder's in front where names repeat, as with a/spec.yaml and b/spec.yaml."""
    stems = Counter(path.stem.casefold() for path in paths)
    names: dict[str, str] = {}
    for path in paths:
        base = path.stem if stems[path.stem.casefold()] == 1 else f"{path.resolve().parent.name}-{path.stem}"
        name = base = base.strip(".") or "spec"
        number = 1
        while name.casefold() in names:
            number += 1
            name = f"{base}-{number}"
        names[name.casefold()] = name
    return list(names.values())
