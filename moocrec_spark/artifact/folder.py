"""Saves and loads a model folder: JSON and named arrays, with no code and nothing about any one learner."""

import hashlib
import io
import json
from dataclasses import fields, is_dataclass, replace
from typing import Any

import numpy as np
from pydantic import ConfigDict, TypeAdapter, ValidationError

from moocrec_spark.artifact.migrations import FORMAT, Stored, migrate
from moocrec_spark.core.errors import InputError
from moocrec_spark.io.storage import Folder
from moocrec_spark.models.registry import PARTS
from moocrec_spark.models.trained import TrainedModel

MANIFEST, ARRAYS = "model.json", "arrays.npz"
NOT_STORED = {"evaluate", "tune", "measure", "publish"}
"""Sections of the settings that scoring never reads. They can change without a migration."""


def save_model(model: TrainedModel, folder: Folder) -> None:
    """Each array is stored under the path of its field, such as `model.learned.blend.ranker.linear`."""
    arrays: dict[str, Any] = {}

    def as_json(value: Any, path: str) -> Any:
        if isinstance(value, np.ndarray):
            arrays[path] = value
            return {"$array": path}
        if is_dataclass(value):
            value = {field.name: getattr(value, field.name) for field in fields(value)}
        if isinstance(value, dict):
            return {key: as_json(each, f"{path}.{key}") for key, each in value.items()}
        return [as_json(each, f"{path}.{i}") for i, each in enumerate(value)] if isinstance(value, list) else value

    stored = as_json(model, "model") | {"config": model.config.shareable().model_dump(exclude=NOT_STORED)}
    np.savez(packed := io.BytesIO(), allow_pickle=False, **arrays)
    manifest = {"format": FORMAT, "arrays_sha256": hashlib.sha256(packed.getvalue()).hexdigest(), "model": stored}
    folder.write_bytes(ARRAYS, packed.getvalue())
    folder.write_bytes(MANIFEST, json.dumps(manifest).encode())


def load_model(folder: Folder) -> TrainedModel:
    """Open a model folder of any format so far, or the output folder that holds one."""
    if (folder / "model").exists():
        folder = folder / "model"
    if not (folder / MANIFEST).exists():
        raise InputError(f"There is no model in {folder}. Give the output folder of `moocrec train` or `moocrec run`.")
    try:
        stored = _read(folder)
        settings = {name: value for name, value in stored["config"].items() if name not in NOT_STORED}
        model = _typed(TrainedModel, stored | {"config": settings})
        return replace(model, learned={name: _typed(PARTS[name].learned_type, v) for name, v in model.learned.items()})
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, FileNotFoundError) as error:
        cause = f"{MANIFEST} is not as expected" if isinstance(error, ValidationError) else error
        raise InputError(
            f"The model in {folder} is truncated or damaged ({cause}). Copy it again, or train anew."
        ) from None


def _read(folder: Folder) -> Stored:
    text = folder.read_bytes(MANIFEST)
    manifest = json.loads(text)
    if manifest["format"] > FORMAT:
        raise InputError(
            f"The model in {folder} has format {manifest['format']}, and this moocrec reads up to {FORMAT}. "
            "Upgrade moocrec."
        )
    packed = folder.read_bytes(ARRAYS)
    if hashlib.sha256(packed).hexdigest() != manifest["arrays_sha256"]:
        raise ValueError(f"{ARRAYS} does not match its checksum")
    arrays, prefix = np.load(io.BytesIO(packed), allow_pickle=False), "arr_" if manifest["format"] == 1 else ""

    def restore(table: dict[str, Any]) -> Any:
        return arrays[f"{prefix}{table['$array']}"] if set(table) == {"$array"} else table

    return migrate(json.loads(text, object_hook=restore)["model"], manifest["format"])


def _typed(kind: Any, value: Any) -> Any:
    """Validate JSON as a dataclass. It is wrapped in a list because pydantic takes no options for a bare dataclass."""
    options = ConfigDict(arbitrary_types_allowed=True, extra="forbid")
    return TypeAdapter(list[kind], config=options).validate_python([value])[0]
