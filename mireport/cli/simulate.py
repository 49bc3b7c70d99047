"""What `simulate` does, from a study spec to files and an exit status."""

from pathlib import Path

from mireport.cli.cluster import cluster
from mireport.cli.commands import Options, check_branding, long_work
from mireport.cli.folders import DEFAULT_FOLDER, ask_to_close, claim, default_folders, say_changes
from mireport.cli.terminal import FAILED, say, warn
from mireport.folder.names import RATES, STUDY
from mireport.report.write import expected_files, store
from mireport.spec.phrases import counted
from mireport.study.conditions import conditions_of
from mireport.study.load import load_study
from mireport.study.rates import rates_of
from mireport.study.report.write import study_contents, summary_text
from mireport.study.results import StudyResults
from mireport.study.schema import Study
from mireport.study.simulate import Simulation
from mireport.versions import versions

_TO_SHORTEN = (
    "Ctrl-C stops it, and the same command resumes. To shorten it, lower --replications or name fewer methods."
)


def simulate_study(path: Path, out: Path | None, options: Options, scheduler: str | None) -> int:
    study = load_study(path, options.replications)
    formats = options.formats or list(study.report.formats)
    check_branding(study, study.report, formats)
    with claim(out or default_folders(DEFAULT_FOLDER, path), study) as output:
        folder = output.folder
        documents = expected_files(folder, study.report.model_dump(), formats, script=False)
        ask_to_close(output.check([RATES, STUDY, *documents]))
        results = _simulate(study, folder / "replications", formats, options.jobs, scheduler)
        report, summary = study_contents(results, formats), summary_text(results)
        changes = store(output, {RATES: results.to_csv(), STUDY: results.to_json()}, report, remove_stale=True)
    say(summary + "\n")
    say_changes(changes, folder)
    if problems := report.problems + changes.problems:
        warn("Error: " + "\n".join([*problems, "Then run the same command again: the replications are stored."]))
    return FAILED if problems else 0


def _simulate(study: Study, folder: Path, formats: list[str], jobs: int | None, scheduler: str | None) -> StudyResults:
    conditions = conditions_of(study)
    simulation = Simulation(study, conditions, folder)
    size = f"{counted(len(conditions), 'condition')}, {counted(study.replications, 'replication')} each."
    stored = sum(simulation.stored)
    say(f"{size} Reusing {counted(stored, 'stored replication')}." if stored else size)
    with cluster(scheduler), long_work("The study", _TO_SHORTEN, formats, progress_soon=True) as progress:
        simulation.complete(jobs, progress)
    rates = {
        condition: rates_of(condition, statistics, simulation.plan, study.criteria)
        for condition, statistics in zip(conditions, simulation.stacks(), strict=True)
    }
    return StudyResults(study, simulation.plan, rates, versions())
