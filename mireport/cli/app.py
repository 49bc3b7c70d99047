"""The commands and their arguments. Each imports what it needs when called, so that --help is quick."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from mireport.cli.terminal import exit_status, prepare_streams, say
from mireport.errors import InputError
from mireport.spec.limits import REPLICATIONS

app = typer.Typer(
    help="Measurement invariance reports from one spec. Start with: mireport init DATA",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)

Formats = Annotated[
    list[str] | None,
    typer.Option("--format", metavar="html,pdf,docx,tex,json", help="What to write. Default: the spec's formats."),
]
Jobs = Annotated[
    int | None,
    typer.Option(min=1, metavar="N", help="Processes to simulate with. Default: all cores, as far as memory goes."),
]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Simulate on the Dask cluster at this address (extra: dask).")
]


def main(arguments: Sequence[str] | None = None) -> int:
    """Returns the exit status: 0 all was written, 2 the spec or data cannot be used, 1 anything else."""
    prepare_streams()
    try:
        app(arguments, prog_name="mireport")
    except SystemExit as ending:
        return int(ending.code or 0)
    return 0


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        say(f"mireport {version('mireport')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Options that come before a command."""


@app.command()
def run(
    specs: Annotated[list[Path], typer.Argument(metavar="SPEC...", help="YAML, TOML or JSON specs.")],
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Where to write; several specs get a subfolder each. Default: reports/NAME."),
    ] = None,
    formats: Formats = None,
    replications: Annotated[
        int | None,
        typer.Option(
            min=0, max=REPLICATIONS, metavar="N", help="Simulated samples; 0 skips calibration. Default: the spec's."
        ),
    ] = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Analyse the data and write the report."""
    with exit_status():
        from mireport.cli.cluster import cluster
        from mireport.cli.commands import Options, parse_formats, run_specs

        options = Options(parse_formats(formats), replications, jobs)
        with cluster(scheduler):
            status = run_specs(specs, out, options)
    raise typer.Exit(status)


@app.command()
def init(
    data: Annotated[Path | None, typer.Argument(metavar="[DATA]", help="A data file.")] = None,
    example: Annotated[
        str | None, typer.Option(metavar="NAME", help="Copy a bundled spec with its data; 'list' names them.")
    ] = None,
    out: Annotated[
        Path, typer.Option(metavar="PATH", help="The folder to write in, or for DATA the spec's name.")
    ] = Path(),
    sheet: Annotated[str | None, typer.Option(metavar="NAME", help="The sheet of a workbook.")] = None,
) -> None:
    """Write a starter spec for a data file, or copy an example."""
    with exit_status():
        from mireport.cli.commands import say_next_steps
        from mireport.spec.examples import copy_example, example_list

        if example == "list":
            say(example_list())
        elif example is not None and data is None:
            say_next_steps(copy_example(example, out))
        elif example is None and data is not None:
            from mireport.data.starter.write import write_starter

            say_next_steps(write_starter(data, out, sheet))
        else:
            raise InputError(f"Give either a data file or --example NAME. The examples are:\n{example_list()}")


@app.command()
def check(spec: Annotated[Path, typer.Argument(metavar="SPEC", help="A YAML, TOML or JSON spec.")]) -> None:
    """Check a spec and its data, and show what would be analysed."""
    with exit_status():
        from mireport.cli.commands import check_spec

        check_spec(spec)


@app.command()
def render(
    results: Annotated[Path, typer.Argument(metavar="RESULTS.json", help="Stored results, or their folder.")],
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Where to write. Default: beside them.")] = None,
    formats: Formats = None,
    templates: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Your own templates. Those that the results name are not used.")
    ] = None,
) -> None:
    """Write the report again from stored results, without the data."""
    with exit_status():
        from mireport.cli.commands import parse_formats, render_results

        status = render_results(results, out, parse_formats(formats), templates)
    raise typer.Exit(status)


@app.command()
def simulate(
    study: Annotated[Path, typer.Argument(metavar="STUDY", help="A YAML, TOML or JSON study spec.")],
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where to write, and to resume from. Default: reports/NAME.")
    ] = None,
    formats: Formats = None,
    replications: Annotated[
        int | None,
        typer.Option(min=1, max=REPLICATIONS, metavar="N", help="Samples per condition. Default: the study's."),
    ] = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Find the tests' error rates and power in a grid of designs."""
    with exit_status():
        from mireport.cli.commands import Options, parse_formats
        from mireport.cli.simulate import simulate_study

        status = simulate_study(study, out, Options(parse_formats(formats), replications, jobs), scheduler)
    raise typer.Exit(status)


@app.command()
def schema(
    study: Annotated[bool, typer.Option("--study", help="That of a study, for simulate.")] = False,
    results: Annotated[bool, typer.Option("--results", help="That of results.json.")] = False,
) -> None:
    """Print the spec's JSON Schema, for editors."""
    with exit_status():
        from mireport.results.schema import results_schema
        from mireport.spec.schema import json_schema
        from mireport.study.schema import Study

        say(results_schema() if results else json_schema(Study) if study else json_schema())
