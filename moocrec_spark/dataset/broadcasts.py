"""Broadcasts that leave no file behind on the driver.

PySpark deletes a broadcast's file only in `destroy`. That is never safe for a lazy DataFrame, since a caller may hold
another that was derived from it. So a file is deleted here once the JVM has collected the object that reads it.
"""

from pathlib import Path
from typing import Any, cast
from weakref import WeakKeyDictionary

from pyspark import Broadcast, SparkContext

_readers: WeakKeyDictionary[SparkContext, dict[Path, Any]] = WeakKeyDictionary()
"""Each file, with a weak Java reference to its reader."""


def broadcast(context: SparkContext, value: bytes) -> Broadcast:
    """Also deletes the files of earlier broadcasts that no plan refers to any more."""
    readers = _readers.setdefault(context, {})
    for path, reader in list(readers.items()):
        if not path.exists() or reader.get() is None:
            path.unlink(missing_ok=True)
            readers.pop(path, None)
    shared = cast(Any, context.broadcast(value))
    readers[Path(shared._path)] = cast(Any, context._jvm).java.lang.ref.WeakReference(shared._python_broadcast)
    return shared
