"""What `run`, `check` and `render` do, from files to files and an exit status."""

import gc
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, get_args

from mireport.api import Results
from mireport.cli.folders import DEFAULT_FOLDER, ask_to_close, claim, default_folders, folder_names, say_changes
from mireport.cli.terminal import FAILED, UNUSABLE, describe_failure, progress_bar, say, warn
from mireport.data.disclosure import for_files
from mireport.errors import InputError
from mireport.folder.identity import Identity, Origin
from mireport.folder.names import RESULTS
from mireport.folder.output import Changes, open_output, refuse_mixing
from mireport.interrupts import interrupts_deferred
from mireport.report.garbage import collection_resumed
from mireport.shell import command_line
from mireport.spec import limits
from mireport.spec.fields import Document
from mireport.spec.load import SpecError, load_spec, locate, with_replications
from mireport.spec.phrases import listing, quoted
from mireport.spec.schema import Format, Report, Spec

if TYPE_CHECKING:
    from mireport.report.contents import Contents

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
    if len(paths) > 1:
        return _run_several(paths, out or DEFAULT_FOLDER, options)
    status, folder, _ = _run(paths[0], out or default_folders(DEFAULT_FOLDER, paths[0]), options)
    from mireport.report.index import refresh_index

    refresh_index(folder)
    return status


def _run_several(paths: Sequence[Path], out: Path, options: Options) -> int:
    """One spec that fails does not stop the others."""
    from mireport.report.index import Entry, check_index, refresh_index, write_index

    check_index(out)
    entries: list[Entry] = []
    statuses = []
    try:
        for path, name in zip(paths, folder_names(paths), strict=True):
            say(f"== {path}")
            outcome: Results | str
            try:
                status, folder, outcome = _run(path, default_folders(out, path, name), options)
                name = folder.name
            except Exception as error:
                status, outcome = describe_failure(error)
                warn(f"Error: {outcome}")
                outcome = for_files(error) if isinstance(error, InputError) else outcome
            entries.append((name, outcome))
            statuses.append(status)
            gc.collect()  # or each report's layout would stay in memory
            say()
    except KeyboardInterrupt:
        for name in (name for name, outcome in entries if not isinstance(outcome, str)):
            refresh_index(out / name)
        raise
    say(f"Wrote {write_index(out, entries)}")
    if failed := [path for path, status in zip(paths, statuses, strict=True) if status]:
        warn(f"Not all was written for {len(failed)} of {len(paths)} specs: {listing(failed)}.")
    return FAILED if FAILED in statuses else UNUSABLE if failed else 0


def check_spec(path: Path) -> None:
    from mireport.cli.overview import overview
    from mireport.data.prepare import prepare
    from mireport.planning import choose_plan

    spec = _load(path)
    check_branding(spec, spec.report, spec.report.formats)
    dataset = prepare(spec)
    say(overview(spec, dataset, [choose_plan(spec, grouping.responses) for grouping in dataset.groupings]))
    say(f"\nReady for: {command_line('run', path)}")


def render_results(path: Path, out: Path | None, formats: list[str] | None, templates: Path | None = None) -> int:
    from mireport.report.contents import report_contents
    from mireport.report.index import refresh_index
    from mireport.report.write import store

    if templates and not templates.is_dir():
        raise InputError(f"--templates: the folder {templates} does not exist. Check its name.")
    path = path / RESULTS if path.is_dir() else path
    results, folder, origin = Results.read(path), out or path.parent, Origin(inputs=(path,))
    beside = folder.resolve() == path.parent.resolve()
    at_home = beside and path.name == RESULTS
    if beside and not at_home and (folder / RESULTS).exists():
        raise InputError(f"{folder} belongs to its {RESULTS}. Choose another folder (--out) for {path.name}.")
    # Stored results do not say where their data lay, so their own place stands for that.
    study = None if at_home else Identity.of(folder, Origin(data=path), results.spec, results.data)
    numbers = {} if beside else {RESULTS: results.to_json()}
    with open_output(folder, study, origin) as output:
        report = report_contents(results, formats, templates)
        verdict = _verdict(results)
        if numbers and not report.failed and not output.holds(RESULTS, numbers[RESULTS]):
            refuse_mixing(output, numbers | report.files)
        changes = store(output, numbers, report, remove_stale=False)
    refresh_index(folder)
    return _conclude(verdict, report, changes, folder)


def say_next_steps(written: Sequence[Path]) -> None:
    """The spec comes first."""
    check, run = (command_line(command, written[0]) for command in ("check", "run"))
    say(f"Wrote {listing(written)}. Read the spec, then:\n  {check}\n  {run}")


@contextmanager
def long_work(
    title: str, advice: str, formats: Sequence[str], progress_soon: bool
) -> Iterator[Callable[[int, int], None]]:
    """Gives `progress(done, total)`, and warns at the start if there can be no PDF.

    Loading Pango takes 0.3 s, so with `progress_soon` it waits until the workers are busy.
    """
    from mireport.report.pdf import pango_problem

    @cache
    def check_pango() -> None:
        if "pdf" in formats and (problem := pango_problem()):
            warn(f"Warning: {problem}")

    if not progress_soon:
        check_pango()
    with collection_resumed(), progress_bar(title, advice) as show:

        def progress(done: int, total: int) -> None:
            if done:
                check_pango()
            show(done, total)

        yield progress


def _run(path: Path, folders: Path | Iterable[Path], options: Options) -> tuple[int, Path, Results | str]:
    from mireport.cli.head_start import head_start

    spec = with_replications(_load(path), options.replications)
    formats = options.formats or list(spec.report.formats)
    check_branding(spec, spec.report, formats)
    with claim(folders, spec) as output, head_start(spec, options.jobs) as small:
        with interrupts_deferred():  # some libraries turn Ctrl-C into an ImportError
            from mireport.pipeline import run
            from mireport.report.contents import report_contents
            from mireport.report.write import expected_files, store

        folder = output.folder
        ask_to_close(output.check([RESULTS, *expected_files(folder, spec.report.model_dump(), formats)]))
        with long_work("Calibration", _TO_SHORTEN, formats, progress_soon=small) as progress:
            results = run(spec, jobs=options.jobs, progress=progress, previous=folder)
        report = report_contents(results, formats)
        verdict = _verdict(results)
        changes = store(output, {RESULTS: results.to_json()}, report, remove_stale=True)
    return _conclude(verdict, report, changes, folder), folder, results if changes.written else report.problems[0]


def _verdict(results: Results) -> str:
    from mireport.report.summary import verdict_text

    with results.blaming_the_file():
        return verdict_text(results)


def _conclude(verdict: str, report: "Contents", changes: Changes, folder: Path) -> int:
    from mireport.report.write import unfinished

    say(verdict + "\n")
    say_changes(changes, folder)
    if problems := report.problems + changes.problems:
        warn(f"Error: {unfinished(report, changes, folder)}")
    return FAILED if problems else 0


def _load(path: Path) -> Spec:
    """A spec with mistakes has its column names checked too, so that one round of mending is enough."""
    try:
        return load_spec(path)
    except SpecError as error:
        # With a faulty `data` or `time`, columns would seem absent that are not.
        if not isinstance(error.draft, Spec) or error.faulty - (Spec.model_fields.keys() - {"data", "time", "pairs"}):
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


def check_branding(spec: Document, report: Report, formats: Sequence[str]) -> None:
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
