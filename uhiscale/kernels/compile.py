"""The one way kernels are compiled: serial, without the GIL, cached on disk."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import IndexDataCacheFile

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile a function on its first call."""
    return _compile(function)


def inner_kernel(function: Function) -> Function:
    """Compile a function that allocates nothing, so that slicing counts no references."""
    return _compile(function, _nrt=False)


def inlined_kernel(function: Function) -> Function:
    """An inner kernel that is compiled into each call, so that constant arguments shape it."""
    return _compile(function, _nrt=False, forceinline=True)


def _compile(function: Function, **options: bool) -> Function:
    compiled = numba.njit(nogil=True, error_model="numpy", **options)(function)
    # With a read-only package and home there is nowhere to cache: each process compiles.
    with suppress(RuntimeError):
        compiled.enable_caching()
        compiled._cache._cache_file.__class__ = _SharedCache
    return cast(Function, compiled)


class _SharedCache(IndexDataCacheFile):  # type: ignore[misc]
    """Names each file after its signature, CPU and source.

    numba takes the next free number. Two nodes that compile at once can take the same, and one
    is then handed machine code for the other's CPU.
    """

    def save(self, key: object, data: object) -> None:
        digest = hashlib.sha256(repr((key, self._source_stamp, self._version)).encode())
        name = self._data_name(int(digest.hexdigest()[:15], 16))
        # A home folder at its quota is no reason to stop.
        with suppress(OSError):
            self._save_data(name, data)
            self._save_index({**self._load_index(), key: name})
