"""What `--models` accepts. It needs no Spark, so that a misspelt name is refused at once."""

from moocrec_spark.config import MODELS, Changes, Config, parse_override, read_config
from moocrec_spark.core.errors import InputError

_ONE_CLUSTER = {"model": "cluster-cf", "profiles": {"clusters": 1}}
_PAPER_MODELS: dict[str, Changes] = {"cluster-cf-paper": {"model": "cluster-cf"}, "sodnn-paper": {"model": "sodnn"}}
_PAPER_BASELINES: dict[str, Changes] = {
    "nocluster-cf": _ONE_CLUSTER,
    "learner-cf": {
        "model": "cluster-cf",
        "profiles": {"clusters": 1, "forgetting": False},
        "neighbours": {"attribute_weight": 0, "capability_weight": 0},
    },
    "youtube": {"model": "sodnn", "network": {"pools": ["mean"], "per_cluster": "nothing", "course_clusters": 0}},
}
OWN_CODE = ("popular", "trending", "item-cf", "als", "bias")
BASELINES = (*OWN_CODE, *_PAPER_BASELINES)
NAMES = (*MODELS, *_PAPER_MODELS, *BASELINES)


def is_baseline(name: str) -> bool:
    return name.partition(":")[0] in BASELINES


def resolve(name: str, config: Config) -> tuple[str, Config]:
    """A name, with any `:section.key=value` after it, as a plain name and the settings that it stands for."""
    plain, *overrides = name.split(":")
    if plain not in NAMES:
        raise InputError(f"There is no model or baseline called {plain!r}. Choose from: {', '.join(NAMES)}.")
    layers: list[Changes] = [{"model": plain}] if plain in MODELS else []
    if published := (_PAPER_MODELS | _PAPER_BASELINES).get(plain):
        layers = [read_config("paper"), published]
    changed = config.changed(*layers, *map(parse_override, overrides))
    if (changed.input, changed.sample, changed.rules) != (config.input, config.sample, config.rules):
        raise InputError(f"{name}: all models share the input, sample and rules settings. Change them with --set.")
    return plain, changed
