"""The command line's options, and how they become settings."""

from dataclasses import dataclass, replace
from typing import Annotated, Any

from typer import Option

from moocrec_spark.config import Changes, nest, parse_override, read_config

Interactions = Annotated[str, Option(metavar="PATH", help="The enrolment log, as files, table:NAME or JDBC_URL#TABLE.")]
Output = Annotated[str, Option(metavar="DIR", help="The folder to write.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace an earlier output, once the new one is complete.")]
Source = Annotated[str, Option("--from", metavar="DIR", help="The output of an earlier run.")]
Previous = Annotated[str | None, Option(metavar="DIR", help="The last output: warn if the lists change unusually.")]
ModelSource = Annotated[
    str, Option("--from", metavar="DIR", help="A model, or a folder of outputs: its newest finished model.")
]
Sources = Annotated[
    list[str], Option("--from", metavar="DIR", help="A published output, or a folder of them. Repeatable.")
]
PublishTo = Annotated[
    str | None, Option(metavar="table:DATABASE|JDBC_URL", help="Also publish the tables there, once they are written.")
]
Master = Annotated[str | None, Option(metavar="URL", help="Spark's master. Default: this machine.")]
Configs = Annotated[list[str] | None, Option(metavar="NAME_OR_FILE", help="Settings in TOML. Repeatable.")]
Overrides = Annotated[list[str] | None, Option(metavar="SECTION.KEY=VALUE", help="One setting. Repeatable.")]
Verbose = Annotated[bool, Option("--verbose", help="Show Spark's own log.")]
AsOf = Annotated[str | None, Option(metavar="TIME", help="Only earlier events count. A date is in UTC.")]
Split = Annotated[
    str | None, Option(metavar="nights|time|last|random", help="Default: nights for a horizon in days, else last.")
]


@dataclass(frozen=True)
class InputPaths:
    interactions: Interactions
    courses: Annotated[str | None, Option(metavar="PATH", help="The courses: course_id, title, subject, ...")] = None
    learners: Annotated[str | None, Option(metavar="PATH", help="The learners: learner_id, job, company.")] = None


@dataclass(frozen=True)
class Options:
    model: Annotated[
        str | None, Option(metavar="NAME", help="blend (the default), cluster-cf, sodnn, trending or popular.")
    ] = None
    horizon: Annotated[
        str | None, Option(metavar="DAYS|next", help="How long a list is shown. Default: 1 with timestamps, else next.")
    ] = None
    top: Annotated[int | None, Option(metavar="N", help="The length of a list. Default: 10.")] = None
    format: Annotated[str | None, Option(metavar="parquet|csv", help="Default: parquet.")] = None
    seed: Annotated[int | None, Option(metavar="N", help="Default: 0.")] = None
    as_of: AsOf = None
    workers: Annotated[int | None, Option(metavar="N", help="Horovod ranks. Default: one per GPU or executor.")] = None
    master: Master = None
    config: Configs = None
    set: Overrides = None
    verbose: Verbose = False

    def publishing(self, to: str | None) -> Options:
        """These options with the destination of `--publish` or `--to`, if it was given."""
        return replace(self, set=[*(self.set or []), f"publish.to={to}"]) if to else self

    def changes(self, **evaluate: Any) -> list[Changes]:
        """Config files in order, then `--set`, then the other options."""
        named = {name: getattr(self, name) for name in ("model", "horizon", "top", "format", "seed", "workers")}
        named |= {"input.as_of": self.as_of} | {f"evaluate.{name}": value for name, value in evaluate.items()}
        given = [nest(key, value) for key, value in named.items() if value is not None]
        return [*map(read_config, self.config or []), *map(parse_override, self.set or []), *given]


@dataclass(frozen=True)
class BasicOptions:
    """The options of a command that makes no lists."""

    master: Master = None
    config: Configs = None
    set: Overrides = None
    verbose: Verbose = False

    def full(self, as_of: str | None = None) -> Options:
        return Options(as_of=as_of, **vars(self))
