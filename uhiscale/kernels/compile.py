"""The one way kernels are compiled: serial, without the GIL, cached on disk."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile a function on its first call."""
    return _compile(function)


def inner_kernel(function: Function) -> Function:
    """Compile a function that allocates nothing, so that slicing counts no references."""
    return _compile(function, _nrt=False)


def _compile(function: Function, **options: bool) -> Function:
    compiled = numba.njit(nogil=True, error_model="numpy", **options)(function)
    # With a read-only package and home there is nowhere to cache: each process compiles.
    with suppress(RuntimeError):
        compiled.enable_caching()
    return cast(Function, compiled)
