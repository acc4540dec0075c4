"""Columns that are in the names of folders, such as `course_id=007/`, as text in every format.

Spark's own discovery would type 007 as the number 7, and drop a CSV file's own column of the same name.
"""

import re
from urllib.parse import unquote

from moocrec_spark.core.errors import InputError
from moocrec_spark.io.input.cells import literal, replaced
from moocrec_spark.io.storage import File

_BLANK = "__HIVE_DEFAULT_PARTITION__"


def partition_keys(file: File) -> list[str]:
    """The names of the columns in the file's folders, outermost first, still escaped."""
    return [folder.partition("=")[0] for folder in file.folders if re.match("[^=]+=", folder)]


def partition_columns(files: list[File]) -> dict[str, str]:
    """Each such column's label, and SQL for its value from the `file` column. All the files must have the same."""
    keys = partition_keys(files[0])
    for file in files:
        if set(partition_keys(file)) != set(keys):
            raise InputError(f"{file.name} and {files[0].name} have different columns in their folders' names.")
    escaped = any(re.search(r"[^\w=.-]", folder, re.ASCII) for file in files for folder in file.folders)
    columns = {}
    for key in keys:
        # The writer escapes a value to make the folder's name, and Spark escapes the whole path once more.
        path = _unescaped("file") if escaped else "file"
        value = f"substring_index(substring_index({path}, {literal(f'/{key}=')}, -1), '/', 1)"
        columns[unquote(key)] = f"nullif({_unescaped(value) if escaped else value}, '{_BLANK}')"
    return columns


def _unescaped(text: str) -> str:
    """`url_decode` alone would turn + into a space, and fail on a % that starts no escape."""
    return f"url_decode(replace({replaced(text, r'%(?![0-9A-Fa-f]{2})', '%25')}, '+', '%2B'))"
