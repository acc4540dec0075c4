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
from moocrec_spark.cli.options import (
    AsOf,
    BasicOptions,
    InputPaths,
    Master,
    ModelSource,
    Options,
    Output,
    Overwrite,
    Previous,
    PublishTo,
    Source,
    Sources,
    Split,
)
from moocrec_spark.cli.stopping import stoppable
from moocrec_spark.cli.terminal import printable, progress, show_evaluation, show_measurement
from moocrec_spark.config import Config
from moocrec_spark.core.errors import InputError, QualityError
from moocrec_spark.core.plurals import counted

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
def started(
    name: str, paths: InputPaths, options: Options, config: Config, truth: str | None = None
) -> Iterator[Inputs]:
    """Start Spark and the display of progress, once the settings are known to be good."""
    from moocrec_spark.cli.session import spark_session
    from moocrec_spark.models.registry import fitted_parts, require_publishable
    from moocrec_spark.models.sodnn.ranks import choose_workers
    from moocrec_spark.workflows.read import Inputs

    if name != "evaluate":
        require_publishable(config)
    addresses = [*astuple(paths), *config.input.paths(), config.publish.to, truth]
    with progress(), spark_session(name, options.master, options.verbose, paths.interactions, addresses) as spark:
        if config.workers > 1 and name not in ("score", "check", "measure") and "sodnn" in fitted_parts(config.model):
            choose_workers(spark.sparkContext, config.workers)  # refuses before any work
        yield Inputs(spark, *astuple(paths))


@contextmanager
def writing(
    name: str,
    paths: InputPaths,
    options: Options,
    output: str,
    overwrite: bool,
    truth: str | None = None,
    **evaluate: Any,
) -> Iterator[Command]:
    """Start a command that writes a folder. `evaluate` holds changes to that section of the settings."""
    config = Config().changed(*options.changes(**evaluate))
    with started(name, paths, options, config, truth) as inputs:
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
def run(
    paths: InputPaths, output: Output, options: Options, publish: PublishTo = None, overwrite: Overwrite = False
) -> None:
    """Train, then write a list for every learner."""
    with writing("run", paths, options.publishing(publish), output, overwrite) as job:
        written = job.run()
    print(f"Wrote lists for {counted(written.tally.learners, 'learner')}, a model and report.html to {output}")


@command
def train(paths: InputPaths, output: Output, options: Options, overwrite: Overwrite = False) -> None:
    """Train a model, for `score` to use."""
    with writing("train", paths, options, output, overwrite) as job:
        job.train()
    print(f"Wrote a model to {output}")


@command
def score(
    paths: InputPaths,
    source: ModelSource,
    output: Output,
    options: Options,
    previous: Previous = None,
    publish: PublishTo = None,
    overwrite: Overwrite = False,
) -> None:
    """Write lists from today's whole log with an earlier model, whose settings carry over."""
    options = options.publishing(publish)
    with writing("score", paths, options, output, overwrite) as job:
        written = job.score(source, options.changes(), previous)
    print(f"Wrote lists for {counted(written.tally.learners, 'learner')} and report.html to {output}")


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
    with writing("evaluate", paths, options, output, overwrite, truth, split=split, models=names) as job:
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
    from moocrec_spark.workflows.explain import explain_local, explain_remote

    if re.match(r"\w[\w+.-]*:/", source):
        from moocrec_spark.cli.session import spark_session

        with spark_session("explain") as spark:
            lines = explain_remote(learner, source, spark)
    else:
        lines = explain_local(learner, Path(source).expanduser())
    print(*map(printable, lines), sep="\n")


@command
def publish(
    source: Annotated[str, typer.Option("--from", metavar="DIR", help="An output, or a folder of them: its newest.")],
    options: BasicOptions,
    to: Annotated[str | None, typer.Option(metavar="table:DATABASE|JDBC_URL", help="Default: publish.to.")] = None,
) -> None:
    """Put an output's tables into Spark's catalog or a database, in place of the earlier rows."""
    settings = Config().changed(*options.full().publishing(to).changes()).publish
    from moocrec_spark.cli.session import spark_session
    from moocrec_spark.workflows.publish import publish_output

    with progress(), spark_session("publish", options.master, options.verbose, addresses=[settings.to]) as spark:
        published = publish_output(spark, source, settings)
    print(printable(published.describe()))


@command
def measure(
    paths: InputPaths,
    sources: Sources,
    output: Output,
    basic: BasicOptions,
    as_of: AsOf = None,
    overwrite: Overwrite = False,
) -> None:
    """Say whether the published lists changed what learners did."""
    with writing("measure", paths, options := basic.full(as_of), output, overwrite) as job:
        measurement = job.measure(sources, options.changes())
    show_measurement(measurement)


@command
def prune(
    source: Annotated[str, typer.Option("--from", metavar="DIR", help="The folder of dated outputs.")],
    keep_days: Annotated[int, typer.Option(metavar="N", help="How many days of outputs to keep.")],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would be deleted.")] = False,
    master: Master = None,
) -> None:
    """Delete old outputs, but never a model that is in use or a file that moocrec did not write."""
    from moocrec_spark.cli.session import spark_session
    from moocrec_spark.workflows import prune as pruning

    with spark_session("prune", master) as spark:
        pruned = pruning.prune(spark, source, keep_days, dry_run)
    lines = [f"{'Would delete' if dry_run else 'Deleted'} {folder}" for folder in pruned.deleted]
    lines += [f"Kept {folder}, since {reason}" for folder, reason in pruned.spared.items()]
    print(*map(printable, lines or ["No output is that old."]), sep="\n")


def main(arguments: list[str] | None = None) -> None:
    try:
        with stoppable():
            app(arguments, prog_name="moocrec")
    except (InputError, QualityError) as error:
        print(printable(f"moocrec: {error}"), file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 3)
