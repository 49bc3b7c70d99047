"""What `simulate` does, from a study spec to files and an exit status."""

from pathlib import Path

from mireport.cli.cluster import cluster
from mireport.cli.commands import DEFAULT_FOLDER, Options, check_output
from mireport.cli.terminal import FAILED, progress_bar, say, warn
from mireport.files import replace_file
from mireport.report.write import ReportError
from mireport.spec.phrases import counted
from mireport.study.conditions import conditions_of
from mireport.study.load import load_study
from mireport.study.rates import rates_of
from mireport.study.report.write import summary_text, write_study_report
from mireport.study.results import StudyResults
from mireport.study.simulate import Simulation
from mireport.versions import versions

_TO_SHORTEN = (
    "Ctrl-C stops it, and the same command resumes. To shorten it, lower --replications or name fewer methods."
)


def simulate_study(path: Path, out: Path | None, options: Options, scheduler: str | None) -> int:
    study, folder = load_study(path, options.replications), out or DEFAULT_FOLDER / (path.stem.strip(".") or "study")
    formats = options.formats or list(study.report.formats)
    check_output(study, study.report, formats, folder)

    conditions = conditions_of(study)
    simulation = Simulation(study, conditions, folder / "replications")
    size = f"{counted(len(conditions), 'condition')}, {counted(study.replications, 'replication')} each."
    stored = sum(simulation.stored)
    say(f"{size} Reusing {counted(stored, 'stored replication')}." if stored else size)
    with cluster(scheduler), progress_bar("The study", _TO_SHORTEN) as progress:
        simulation.complete(options.jobs, progress)
    rates = {
        condition: rates_of(condition, statistics, simulation.plan, study.criteria)
        for condition, statistics in zip(conditions, simulation.stacks(), strict=True)
    }
    return _write(StudyResults(study, simulation.plan, rates, versions()), folder, formats)


def _write(results: StudyResults, folder: Path, formats: list[str]) -> int:
    written = [
        replace_file(folder / "rates.csv", results.to_csv()),
        replace_file(folder / "study.json", results.to_json()),
    ]
    problem = None
    try:
        written += write_study_report(results, folder, formats)
    except ReportError as error:
        written, problem = written + error.written, error
    say(summary_text(results) + "\n")
    for path in dict.fromkeys(path if path.parent == folder else path.parent for path in written):
        say(f"Wrote {path}")
    if problem:
        warn(f"Error: {problem}\nThen run the same command again: the replications are stored.")
    return FAILED if problem else 0
