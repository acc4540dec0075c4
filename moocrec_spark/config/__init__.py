"""One strict, typed schema for all settings, and the layering of files and overrides."""

import difflib
import tomllib
from collections.abc import Iterable, Mapping
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, NonNegativeInt, ValidationError

from moocrec_spark.config.base import Section
from moocrec_spark.config.databases import Publish
from moocrec_spark.config.inputs import Input
from moocrec_spark.config.method import Blend, Neighbours, Network, Profiles, Sample
from moocrec_spark.config.policy import Control, Evaluate, Gate, Measure, Reasons, Rules, Tune
from moocrec_spark.core.errors import InputError

Changes = Mapping[str, Any]


class Config(Section):
    """Settings that also have a command-line option."""

    model: str = "blend"
    """The model that makes the lists; [evaluation.md](evaluation.md#models) describes them."""
    horizon: Annotated[int, Field(ge=1, le=366)] | Literal["auto", "next"] = "auto"
    """How many days a list is shown for, or `next` for the learner's very next course. `auto` is 1 where the log has
    timestamps, and `next` where it has none."""
    top: int = Field(default=10, ge=1, le=1000)
    """The length of a list."""
    format: Literal["parquet", "csv"] = "parquet"
    """The format of the output tables."""
    seed: int = Field(default=0, ge=0, lt=2**31)
    """Seeds every hash, sample and initial weight."""
    workers: NonNegativeInt = 0
    """Horovod ranks; 0 means one for each GPU, or else for each executor."""
    input: Input = Input()
    sample: Sample = Sample()
    profiles: Profiles = Profiles()
    neighbours: Neighbours = Neighbours()
    network: Network = Network()
    blend: Blend = Blend()
    rules: Rules = Rules()
    reasons: Reasons = Reasons()
    control: Control = Control()
    gate: Gate = Gate()
    evaluate: Evaluate = Evaluate()
    tune: Tune = Tune()
    measure: Measure = Measure()
    publish: Publish = Publish()

    def changed(self, *layers: Changes) -> Config:
        """These settings with nested changes laid over them, the last on top."""
        values = self.model_dump()
        for layer in layers:
            values = merge(values, layer)
        try:
            return Config.model_validate(values)
        except ValidationError as error:
            raise InputError("; ".join(dict.fromkeys(map(_describe, error.errors())))) from None

    def settled(self, timed: bool) -> Config:
        """These settings with a definite horizon, for a log that has timestamps or has none."""
        if isinstance(self.horizon, int) and not timed:
            raise InputError(
                f"A horizon of {self.horizon} days needs timestamps, and the log has none. Use --horizon next."
            )
        return self.model_copy(update={"horizon": 1 if timed else "next"}) if self.horizon == "auto" else self

    def shareable(self) -> Config:
        """These settings for a model folder or a report: see `Input.shareable`."""
        return self.model_copy(update={"input": self.input.shareable()})


def load_config(*sources: str, overrides: Iterable[str] = ()) -> Config:
    """The defaults, then each named config or TOML file, then each `section.key=value`."""
    return Config().changed(*map(read_config, sources), *map(parse_override, overrides))


def merge(below: Changes, above: Changes) -> dict[str, Any]:
    merged = dict(below)
    for key, value in above.items():
        both_tables = isinstance(value, Mapping) and isinstance(merged.get(key), Mapping)
        merged[key] = merge(merged[key], value) if both_tables else value
    return merged


def read_config(source: str) -> Changes:
    named = {file.name.removesuffix(".toml"): file for file in _conf().iterdir() if file.name.endswith(".toml")}
    try:
        return tomllib.loads(named.get(source, Path(source)).read_text(encoding="utf-8-sig"))
    except OSError as error:
        names = ", ".join(sorted(named))
        raise InputError(
            f"Cannot read the config {source!r} ({error.strerror}). Give a file or one of: {names}."
        ) from None
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"The config {source!r} is not TOML in UTF-8: {error}") from None


def parse_override(text: str) -> Changes:
    key, equals, value = (part.strip() for part in text.partition("="))
    if not equals:
        raise InputError(f"--set needs section.key=value, not {text!r}.")
    # Plain values stay text for the schema to convert, so that a date or a column named 2024 is not mistyped.
    if not value.startswith(("[", "{", '"', "'")):
        return nest(key, value)
    try:
        return nest(key, tomllib.loads(f"value = {value}")["value"])
    except tomllib.TOMLDecodeError:
        raise InputError(f'--set {key}: {value} is not a TOML value. A list looks like ["a", "b"].') from None


def nest(dotted_key: str, value: Any) -> dict[str, Any]:
    key, dot, rest = dotted_key.partition(".")
    return {key: nest(rest, value) if dot else value}


def sections(section: type[BaseModel] = Config, prefix: str = "") -> dict[str, type[BaseModel]]:
    """Every section of the schema, by the prefix of its keys."""
    found = {prefix: section}
    for name, field in section.model_fields.items():
        if isinstance(field.default, BaseModel):
            found |= sections(type(field.default), f"{prefix}{name}.")
    return found


def _conf() -> Traversable:
    """The named configs: inside the package once it is built, and beside it in a checkout."""
    packaged = files("moocrec_spark") / "conf"
    return packaged if packaged.is_dir() else Path(__file__).parents[2] / "conf"


def _describe(problem: Mapping[str, Any]) -> str:
    key = ".".join(map(str, problem["loc"]))
    if key.startswith("horizon"):
        return "Setting horizon: give a whole number of days from 1 to 366, or next"
    if key == "blend.trend_power":
        return "Setting blend.trend_power is gone: remove it, and say how long a list is shown with --horizon"
    if problem["type"] != "extra_forbidden":
        return f"Setting {key}: {problem['msg'].removeprefix('Value error, ')}"
    known = [prefix + name for prefix, section in sections().items() for name in section.model_fields]
    return f"Unknown setting {key}" + "".join(f" (did you mean {k}?)" for k in difflib.get_close_matches(key, known, 1))
