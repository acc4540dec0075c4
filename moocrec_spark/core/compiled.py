"""Compiles the loops that NumPy cannot express."""

from collections.abc import Callable
from typing import Any, cast

from numba import njit


def compiled[Function: Callable](**options: Any) -> Callable[[Function], Function]:
    """Numba's `njit`, with its machine code kept on disk unless no folder for it can be written."""

    def decorate(function: Function) -> Function:
        try:
            return cast(Function, njit(cache=True, nogil=True, **options)(function))
        except RuntimeError:  # a read-only install with no home, as in Spark's container image
            return cast(Function, njit(nogil=True, **options)(function))

    return decorate
