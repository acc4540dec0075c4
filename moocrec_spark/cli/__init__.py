"""The command line: arguments, progress and exit status. Spark is imported only once the settings are good."""

import inspect
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import astuple, fields, is_dataclass
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from moocrec_spark import __version__
from moocrec_spark.cli.options import InputPaths, Options, Output, Overwrite, Previous, Source, Split
from moocrec_spark.cli.stopping import stoppable
from moocrec_spark.cli.terminal import printable, progress, show_evaluation
from moocrec_spark.config import Config
from moocrec_spark.core.errors import InputError, QualityError

if TYPE_CHECKING:
    from moocrec_spark.cli.commands import Command
    from moocrec_spark.workflows.read import Inputs

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


def command(function: Callable[..., None]) -> Callable[..., None]:
    """Register a command. The fields of its dataclass parameters become options, so each is declared once."""
    parameters = inspect.signature(function).parameters
    groups: dict[str, Any] = {name: p.annotation for name, p in parameters.items() if is_dataclass(p.annotation)}

    @wraps(function)
    def regrouped(**values: Any) -> None:
        grouped = {name: group(*(values.pop(field.name) for field in fields(group))) for name, group in groups.items()}
        function(**values, **grouped)

    flat = [
        inner.replace(kind=inner.KEYWORD_ONLY)
        for name, parameter in parameters.items()
        for inner in (inspect.signature(groups[name]).parameters.values() if name in groups else [parameter])
    ]
    regrouped.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    regrouped.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
    return app.command()(regrouped)


@contextmanager
def started(name: str, paths: InputPaths, options: Options, config: Config) -> Iterator["Inputs"]:
    """Start Spark and the display of progress, once the settings are known to be good."""
    from moocrec_spark.cli.session import spark_session
    from moocrec_spark.models.registry import fitted_parts, require_publishable
    from moocrec_spark.models.sodnn.ranks import choose_workers
    from moocrec_spark.workflows.read import Inputs

    if name != "evaluate":
        require_publishable(config)
    with progress(), spark_session(name, options.master, options.verbose, paths.interactions) as spark:
        if config.workers > 1 and name not in ("score", "check") and "sodnn" in fitted_parts(config.model):
            choose_workers(spark.sparkContext, config.workers)  # refuses before any work
        yield Inputs(spark, *astuple(paths))


@contextmanager
def writing(
    name: str, paths: InputPaths, options: Options, output: str, overwrite: bool, **evaluate: Any
) -> Iterator["Command"]:
    """Start a command that writes a folder. `evaluate` holds changes to that section of the settings."""
    config = Config().changed(*options.changes(**evaluate))
    with started(name, paths, options, config) as inputs:
        from moocrec_spark.cli.commands import Command

        yield Command(name, inputs, config, output, overwrite)


def _version(wanted: bool) -> None:
    if wanted:
        print(f"moocrec {__version__}")
        raise typer.Exit


@app.callback()
def moocrec(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Each learner's best next courses, with reasons, from an enrolment log."""


@command
def demo(options: Options, output: Output = "out/demo", overwrite: Overwrite = False) -> None:
    """Run and evaluate on generated data, with a report."""
    with writing("demo", InputPaths(""), options, output, overwrite or output == "out/demo") as job:
        evaluated, learner = job.demo()
    show_evaluation(evaluated)
    print(f"\nOpen {output}/report.html, or try: moocrec explain {learner} --from {output}")


@command
def run(paths: InputPaths, output: Output, options: Options, overwrite: Overwrite = False) -> None:
    """Train, then write a list for every learner."""
    with writing("run", paths, options, output, overwrite) as job:
        written = job.run()
    print(f"Wrote lists for {written.tally.learners:,} learners, a model and report.html to {output}")


@command
def train(paths: InputPaths, output: Output, options: Options, overwrite: Overwrite = False) -> None:
    """Train a model, for `score` to use."""
    with writing("train", paths, options, output, overwrite) as job:
        job.train()
    print(f"Wrote a model to {output}")


@command
def score(
    paths: InputPaths,
    source: Source,
    output: Output,
    options: Options,
    previous: Previous = None,
    overwrite: Overwrite = False,
) -> None:
    """Write lists from today's whole log with an earlier model, whose settings carry over."""
    with writing("score", paths, options, output, overwrite) as job:
        written = job.score(source, options.changes(), previous)
    print(f"Wrote lists for {written.tally.learners:,} learners and report.html to {output}")


@command
def evaluate(
    paths: InputPaths,
    output: Output,
    options: Options,
    split: Split = None,
    truth: Annotated[
        str | None, typer.Option(metavar="PATH", help="Held-out courses from a split made elsewhere.")
    ] = None,
    models: Annotated[
        str | None, typer.Option(metavar="NAME,NAME", help="The models and baselines to compare.")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Hold out data, and compare models and baselines on it."""
    from moocrec_spark.evaluation.contenders import is_baseline, resolve

    if truth and split not in (None, "nights"):
        raise InputError("With --truth, the only --split is nights, which replays it.")
    names = [name.strip() for name in models.split(",")] if models else None
    if options.model and not names:
        names = [options.model, *filter(is_baseline, Config().evaluate.models)]
    config = Config().changed(*options.changes(split=split, models=names))
    for name in (config.model, *config.evaluate.models):
        resolve(name, config)  # refuses a misspelt name before Spark starts
    with writing("evaluate", paths, options, output, overwrite, split=split, models=names) as job:
        evaluated = job.evaluate(truth)
    show_evaluation(evaluated)


@command
def tune(
    paths: InputPaths, output: Output, options: Options, split: Split = None, overwrite: Overwrite = False
) -> None:
    """Search for better settings, and write them as a file for --config."""
    with writing("tune", paths, options, output, overwrite, split=split) as job:
        tuned = job.tune()
    show_evaluation(tuned)


@command
def check(paths: InputPaths, options: Options) -> None:
    """Say how the files were understood. Train nothing."""
    config = Config().changed(*options.changes())
    with started("check", paths, options, config) as inputs:
        from moocrec_spark.workflows.read import read_log

        lines = read_log(inputs, config).describe()
    print(*map(printable, lines), sep="\n")


@command
def explain(learner: Annotated[str, typer.Argument(help="The learner's id.")], source: Source) -> None:
    """Show one learner's history, cluster, list and reasons."""
    from moocrec_spark.cli.explain import explain_local, explain_remote

    if re.match(r"\w[\w+.-]*:/", source):
        from moocrec_spark.cli.session import spark_session

        with spark_session("explain") as spark:
            lines = explain_remote(learner, source, spark)
    else:
        lines = explain_local(learner, Path(source).expanduser())
    print(*map(printable, lines), sep="\n")


def main(arguments: list[str] | None = None) -> None:
    try:
        with stoppable():
            app(arguments, prog_name="moocrec")
    except (InputError, QualityError) as error:
        print(printable(f"moocrec: {error}"), file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 3)
