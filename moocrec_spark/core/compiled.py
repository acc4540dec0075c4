"""Compiles the loops that NumPy cannot express."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit

Function = TypeVar("Function", bound=Callable)


def compiled(**options: Any) -> Callable[[Function], Function]:
    """Numba's `njit`, with its machine code kept on disk unless no folder for it can be written."""

    def decorate(function: Function) -> Function:
        try:
            return cast(Function, njit(cache=True, nogil=True, **options)(function))
        except RuntimeError:  # a read-only install with no home, as in Spark's container image
            return cast(Function, njit(nogil=True, **options)(function))

    return decorate
