"""The command line's options, and how they become settings."""

from dataclasses import dataclass
from typing import Annotated, Any

from typer import Option

from moocrec_spark.config import Changes, nest, parse_override, read_config

Interactions = Annotated[str, Option(metavar="PATH", help="The enrolment log: learner_id, course_id, ...")]
Output = Annotated[str, Option(metavar="DIR", help="The folder to write.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace an earlier output, once the new one is complete.")]
Source = Annotated[str, Option("--from", metavar="DIR", help="The output of an earlier run.")]
Split = Annotated[
    str | None, Option(metavar="time|last|random", help="Default: time if there are timestamps, else last.")
]


@dataclass(frozen=True)
class InputPaths:
    interactions: Interactions
    courses: Annotated[str | None, Option(metavar="PATH", help="The courses: course_id, title, subject, ...")] = None
    learners: Annotated[str | None, Option(metavar="PATH", help="The learners: learner_id, job, company.")] = None


@dataclass(frozen=True)
class Options:
    model: Annotated[str | None, Option(metavar="NAME", help="blend (the default), cluster-cf or sodnn.")] = None
    top: Annotated[int | None, Option(metavar="N", help="The length of a list. Default: 10.")] = None
    format: Annotated[str | None, Option(metavar="parquet|csv", help="Default: parquet.")] = None
    seed: Annotated[int | None, Option(metavar="N", help="Default: 0.")] = None
    as_of: Annotated[str | None, Option(metavar="TIME", help="Only earlier events count. A date is in UTC.")] = None
    workers: Annotated[int | None, Option(metavar="N", help="Horovod ranks. Default: one per GPU or executor.")] = None
    master: Annotated[str | None, Option(metavar="URL", help="Spark's master. Default: this machine.")] = None
    config: Annotated[list[str] | None, Option(metavar="NAME_OR_FILE", help="Settings in TOML. Repeatable.")] = None
    set: Annotated[list[str] | None, Option(metavar="SECTION.KEY=VALUE", help="One setting. Repeatable.")] = None
    verbose: Annotated[bool, Option("--verbose", help="Show Spark's own log.")] = False

    def changes(self, **evaluate: Any) -> list[Changes]:
        """Config files in order, then `--set`, then the other options."""
        named = {name: getattr(self, name) for name in ("model", "top", "format", "seed", "workers")}
        named |= {"input.as_of": self.as_of} | {f"evaluate.{name}": value for name, value in evaluate.items()}
        given = [nest(key, value) for key, value in named.items() if value is not None]
        return [*map(read_config, self.config or []), *map(parse_override, self.set or []), *given]
