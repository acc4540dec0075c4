"""Publish a run's folder whole or not at all.

A run writes into a hidden folder of its own beside the output, and renames it when it is complete. So two runs
share no files, and there is no lock for a killed driver to leave behind. `_SUCCESS` lists what the run wrote,
which is how a later run knows that it would replace nothing else.
"""

import json
import re
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import Any

from py4j.protocol import Py4JError
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

from moocrec_spark.config.databases import is_path
from moocrec_spark.core.errors import InputError
from moocrec_spark.io.storage import Folder

SUCCESS = "_SUCCESS"
ATOMIC_RENAME_SCHEMES = {"file", "hdfs"}
FILE_BROWSER_LITTER = {".DS_Store", "Thumbs.db"}
ABANDONED_AFTER_SECONDS = 7 * 24 * 3600  # longer than any run, so that a live run's folder is never taken
HIDDEN_FOLDER = re.compile(r"(?P<stem>\.(?P<output>.+)\.[0-9a-f]{32})\.(?P<state>staging|replaced|discarded)")
DATE_IN_PATH = re.compile(r"/([A-Za-z_]+[-_=])?20\d\d(-?[01]\d(-?[0-3]\d([-_T][\d:.-]+Z?)?)?)?/")
RECENT_DATES = 31  # enough for a nightly job to reach back well past ABANDONED_AFTER_SECONDS


@contextmanager
def publishing(spark: SparkSession, output: str, overwrite: bool, inputs: list[str]) -> Iterator[Folder]:
    """Yield an empty folder that becomes `output` if the block succeeds, and is deleted otherwise.

    `overwrite` allows an earlier run's output to be replaced. `inputs` is every path that the run reads, none of which
    may overlap with the output. Raises `InputError`, before the block starts, if the output cannot be used.
    """
    if not is_path(output):
        raise InputError("--output is a folder. To put the tables into the catalog or a database too, add --publish.")
    target = Folder(spark, output)
    _require_safe_place(target, [Folder(spark, path) for path in inputs if is_path(path)])
    _tidy_after_killed_runs(spark, target)
    _require_replaceable(target, overwrite)
    stem = f".{target.name}.{uuid.uuid4().hex}"
    staging = target.parent / f"{stem}.staging"
    staging.create(permissions_of=target)
    try:
        yield staging
        _move_into_place(staging, target, target.parent / f"{stem}.replaced", overwrite)
    finally:
        with suppress(Py4JError, OSError):  # a dead JVM must not hide the error that killed it
            staging.delete()


def _require_safe_place(target: Folder, inputs: list[Folder]) -> None:
    """Refuse an output that overlaps with an input, or that cannot be renamed."""
    for source in inputs:
        if target.contains(source):
            raise InputError(f"The output {target} holds this run's input {source}. Choose another --output.")
        if source.contains(target):
            raise InputError(f"The output {target} is inside this run's input {source}. Choose another --output.")
    if target.local and (target.local.is_mount() or Path.cwd().is_relative_to(target.local)):
        raise InputError(
            f"The output {target} is a mount point or holds the working directory, so it cannot be replaced whole. "
            f"Use a folder inside it, such as --output {target / 'latest'}."
        )


def _require_replaceable(target: Folder, overwrite: bool) -> bool:
    """Refuse a target that must be kept, and say whether there is an earlier output to replace."""
    if target.is_file():
        raise InputError(f"The output {target} is a file. Give --output a folder.")
    if not target.names():
        return False
    if not (run := finished_run(target)):
        raise InputError(
            f"The output {target} is not empty and is not a finished moocrec run, so even --overwrite leaves it alone. "
            "Choose another --output."
        )
    if not overwrite:
        raise InputError(f"The output {target} already holds a run. Add --overwrite, or choose another --output.")
    for path in target.walk():
        if path not in run[1] and PurePosixPath(path).name not in FILE_BROWSER_LITTER:
            raise InputError(
                f"The output {target} holds {path}, which moocrec did not write and --overwrite would delete. "
                "Move it away, or choose another --output."
            )
    return True


def finished_run(folder: Folder) -> tuple[dict[str, Any], frozenset[str]] | None:
    """The run.json of a finished run's folder, and the paths that the run wrote there. None for any other folder."""
    with suppress(FileNotFoundError, ValueError):  # as with another program's run.json
        match record := json.loads(folder.read_bytes("run.json")):
            case {"moocrec": _}:
                return record, frozenset([SUCCESS, *folder.read_bytes(SUCCESS).decode().splitlines()])
    return None


def _move_into_place(staging: Folder, target: Folder, replaced: Folder, overwrite: bool) -> None:
    listing = "".join(f"{path}\n" for path in sorted(staging.walk())).encode()
    # An object store renames by copying file after file, so there the marker has to follow the move.
    atomic = target.scheme in ATOMIC_RENAME_SCHEMES
    if atomic:
        staging.write_bytes(SUCCESS, listing)
    try:
        if _require_replaceable(target, overwrite):  # again, since hours may have passed
            target.move_to(replaced)
        if not staging.move_to(target):
            raise InputError(f"Another run wrote {target} at the same moment, and its output was kept.")
        if not atomic:
            target.write_bytes(SUCCESS, listing)
    finally:
        _restore_or_discard(replaced, target)


def _restore_or_discard(replaced: Folder, target: Folder) -> None:
    """Put an earlier output back, unless a finished one has taken its place."""
    if not replaced.exists() or replaced.move_to(target) or not (target / SUCCESS).exists():
        return
    # Renamed first, so that a half-deleted output is never put back.
    discarded = replaced.parent / f"{replaced.name.removesuffix('.replaced')}.discarded"
    if replaced.move_to(discarded):
        discarded.delete()


def _tidy_after_killed_runs(spark: SparkSession, target: Folder) -> None:
    """Deal with the hidden folders of killed runs beside `target`, whatever their outputs were called."""
    for parent in _recent_dates(spark, target.parent):
        names: list[str] = []
        with suppress(Py4JError):
            names = parent.names()
        for match in filter(None, map(HIDDEN_FOLDER.fullmatch, names)):
            leftover, output, staging = parent / match[0], parent / match["output"], f"{match['stem']}.staging"
            with suppress(Py4JError, OSError):  # its owner may be alive and have just moved it, or be another user
                if match["state"] != "replaced":
                    if _abandoned(leftover):
                        leftover.delete()
                # Another output's run may be between its two renames just now.
                elif output.uri == target.uri or staging not in names or _abandoned(parent / staging):
                    _restore_or_discard(leftover, output)


def _abandoned(folder: Folder) -> bool:
    modified = folder.modified()
    known = modified > 0 or folder.scheme in ATOMIC_RENAME_SCHEMES  # an object store's folder may have no time
    return known and time.time() - modified > ABANDONED_AFTER_SECONDS


def _recent_dates(spark: SparkSession, folder: Folder) -> list[Folder]:
    """The folder and, if its path has a date as in `out/2024-03-14/lists`, the same for the latest other dates."""
    if not (date := DATE_IN_PATH.search(f"{folder.uri}/")):
        return [folder]
    found = [Folder(spark, folder.uri[: date.start() + 1])]
    with suppress(Py4JError, PySparkException):  # the folders above may be closed to this user
        for part in folder.uri[date.start() + 1 :].split("/"):
            alike = re.compile(re.sub(r"\d", r"\\d", re.escape(part)))
            inside = [(each, name) for each in found for name in each.names() if alike.fullmatch(name)]
            found = [each / name for each, name in inside[-RECENT_DATES:]]
        return [folder, *(each for each in found if each.uri != folder.uri)]
    return [folder]
