"""The compiler's settings, for every kernel."""

from collections.abc import Callable
from typing import Any

import numba

from linkcount.pipeline.core.kernel_source import file_hash
from linkcount.pipeline.core.progress import say_once
from linkcount.pipeline.core.version import code_version, is_tested

OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy"}

# Numba does not document these options, nor its cache's classes. Any other version gets the public ones alone.
PRIVATE_PARTS_FIT = is_tested("numba")
NO_C_ENTRY = {"no_cfunc_wrapper": True} if PRIVATE_PARTS_FIT else {}
NO_ENTRY_NOR_COUNTS = NO_C_ENTRY | {"no_cpython_wrapper": True, "_nrt": False} if PRIVATE_PARTS_FIT else {}


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function on its first call, and keep the result on disk."""
    try:
        return _with_our_cache(function) if PRIVATE_PARTS_FIT else _with_numbas_cache(function)
    except RuntimeError:  # Numba found no folder that it can write
        say_once("Each run compiles for this machine. To do that only once, set NUMBA_CACHE_DIR to a writable folder.")
        return _compiled(function, **NO_C_ENTRY)


def inner(function: Callable[..., Any], **options: Any) -> Any:
    """Compile a function that only kernels call. It may not make arrays, which spares it their reference counts."""
    return _compiled(function, **options, **NO_ENTRY_NOR_COUNTS)


def allocating(function: Callable[..., Any]) -> Any:
    """For a function that makes arrays, and that only kernels call. It is compiled only as a part of each."""
    return inner(function, inline="always")


def merged(function: Callable[..., Any]) -> Any:
    """For a long function with one caller. It is optimised only as a part of that, which shortens compiling."""
    return inner(function, inline="always")


def inline(function: Callable[..., Any]) -> Any:
    """As `inner`, and compiled into each of its callers."""
    return inner(function, forceinline=True)


def _compiled(function: Callable[..., Any], **options: Any) -> Any:
    file_hash(function.__code__.co_filename)  # remembered now, since an upgrade may replace the file before it compiles
    return numba.njit(**OPTIONS, **options)(function)


def _with_our_cache(function: Callable[..., Any]) -> Any:
    from linkcount.pipeline.core.kernel_cache import KernelCache

    compiled = _compiled(function, **NO_C_ENTRY)
    compiled._cache = KernelCache(compiled)
    return compiled


def _with_numbas_cache(function: Callable[..., Any]) -> Any:
    """Numba watches only a kernel's own file, so the kernel is filed under a name that changes with any of ours."""
    function.__qualname__ += f"_{code_version()}"
    return _compiled(function, cache=True)
