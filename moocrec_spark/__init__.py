"""Next-course recommendations on Spark."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from moocrec_spark.api import Model, evaluate, report_html, train
    from moocrec_spark.config import Config, load_config
    from moocrec_spark.core.errors import InputError, QualityError

__version__ = "0.2.0"
__all__ = ["Config", "InputError", "Model", "QualityError", "evaluate", "load_config", "report_html", "train"]
_HOMES = {"Config": "config", "load_config": "config", "InputError": "core.errors", "QualityError": "core.errors"}


def __getattr__(name: str) -> Any:
    """Imported on first use, so that `moocrec --help` does not wait for Spark."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES.get(name, 'api')}"), name)
