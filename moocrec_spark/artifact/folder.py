"""What training learned, and its folder: JSON and plain arrays, with no code and nothing about any one learner."""

import hashlib
import io
import json
from typing import Any

import numpy as np
from pydantic import BaseModel, ConfigDict, ValidationError

from moocrec_spark.config import Config
from moocrec_spark.core.errors import InputError
from moocrec_spark.dataset.log import Summary
from moocrec_spark.io.storage import Folder
from moocrec_spark.io.tables import Course
from moocrec_spark.models.blend.ranker import Ranker
from moocrec_spark.models.check import Check
from moocrec_spark.models.profiles.clusters import ProfileModel
from moocrec_spark.models.sodnn.model import NetworkModel

FORMAT = 1
MANIFEST, ARRAYS = "model.json", "arrays.npz"


class Fitted(BaseModel):
    model_config = ConfigDict(arbitrary_types_allowed=True, frozen=True, extra="forbid")

    config: Config
    summary: Summary
    """Of the log that it was trained on."""
    courses: list[Course]
    course_learners: np.ndarray
    profiles: ProfileModel
    network: NetworkModel | None
    ranker: Ranker | None
    check: Check


def save(fitted: Fitted, folder: Folder) -> None:
    arrays: list[np.ndarray] = []

    def set_aside(array: np.ndarray) -> dict[str, int]:
        arrays.append(array)
        return {"$array": len(arrays) - 1}

    model = json.loads(json.dumps(fitted.model_dump(), default=set_aside))
    np.savez(packed := io.BytesIO(), *arrays, allow_pickle=False)
    manifest = {"format": FORMAT, "arrays_sha256": hashlib.sha256(packed.getvalue()).hexdigest(), "model": model}
    folder.write_bytes(ARRAYS, packed.getvalue())
    folder.write_bytes(MANIFEST, json.dumps(manifest).encode())


def load(folder: Folder) -> Fitted:
    """From a model folder, or from the output folder that holds one."""
    if (folder / "model").exists():
        folder = folder / "model"
    if not (folder / MANIFEST).exists():
        raise InputError(f"There is no model in {folder}. Give the output folder of `moocrec train` or `moocrec run`.")
    try:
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
        arrays = np.load(io.BytesIO(packed), allow_pickle=False)

        def restore(table: dict[str, Any]) -> Any:
            return arrays[f"arr_{table['$array']}"] if set(table) == {"$array"} else table

        return Fitted.model_validate(json.loads(text, object_hook=restore)["model"])
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, FileNotFoundError) as error:
        cause = f"{MANIFEST} is not as expected" if isinstance(error, ValidationError) else error
        raise InputError(
            f"The model in {folder} is truncated or damaged ({cause}). Copy it again, or train anew."
        ) from None
