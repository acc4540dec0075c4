"""What `--models` accepts: a name from the registry, with any `:section.key=value` after it."""

from moocrec_spark.config import Changes, Config, parse_override, read_config
from moocrec_spark.core.errors import InputError
from moocrec_spark.models.registry import BASELINES, RECOMMENDERS, VARIANTS


def is_baseline(name: str) -> bool:
    plain = name.partition(":")[0]
    return plain in BASELINES or (plain in VARIANTS and VARIANTS[plain].baseline)


def resolve(name: str, config: Config) -> Config:
    """The settings that a contender's name stands for. Their `model` is a name in the registry."""
    plain, *overrides = name.split(":")
    if plain not in RECOMMENDERS | VARIANTS:
        raise InputError(
            f"There is no model or baseline called {plain!r}. Choose from: {', '.join(RECOMMENDERS | VARIANTS)}."
        )
    layers: list[Changes] = [read_config("paper"), VARIANTS[plain].changes] if plain in VARIANTS else [{"model": plain}]
    changed = config.changed(*layers, *map(parse_override, overrides))
    if (changed.input, changed.sample, changed.rules) != (config.input, config.sample, config.rules):
        raise InputError(f"{name}: all models share the input, sample and rules settings. Change them with --set.")
    return changed
