"""Chooses the model that `--from` means."""

from moocrec_spark.artifact.folder import MANIFEST
from moocrec_spark.core.stages import logger
from moocrec_spark.io.outputs import find_outputs
from moocrec_spark.io.storage import Folder


def newest_model(folder: Folder) -> Folder:
    """The newest finished output with a model under `folder`; or `folder` itself, if it is a model or holds none."""
    if (folder / MANIFEST).exists() or (folder / "model" / MANIFEST).exists():
        return folder
    if not (models := [output.folder for output in find_outputs(folder) if output.has_model]):
        return folder
    logger.info(f"The newest model is {models[-1]}.")
    return models[-1]
