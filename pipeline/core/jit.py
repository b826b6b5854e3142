"""The compiler's settings and its cache, for every kernel."""

import hashlib
import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

import numba
import numpy as np
from numba.core.caching import CompileResultCacheImpl, FunctionCache, NullCache
from numba.core.dispatcher import Dispatcher
from numba.core.environment import Environment
from numba.core.runtime import rtsys

OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function on its first call, and keep the result on disk."""
    compiled: Any = numba.njit(**OPTIONS)(function)
    try:
        compiled._cache = _Cache(function)
    except RuntimeError:  # Numba found no folder that it can write
        compiled._cache = _NoCache()
    return compiled


def inner(function: Callable[..., Any], **options: Any) -> Any:
    """Compile a function that only kernels call. It may not make arrays, which spares it their reference counts."""
    options |= {"_nrt": False, "no_cpython_wrapper": True}
    return numba.njit(**options, **OPTIONS)(function)


def allocating(function: Callable[..., Any]) -> Any:
    """For a function that makes arrays, and that only kernels call. It is compiled only as a part of each."""
    return inner(function, inline="always")


def inline(function: Callable[..., Any]) -> Any:
    """As `inner`, and compiled into each of its callers."""
    return inner(function, forceinline=True)


class _Packer(CompileResultCacheImpl):
    """Saves a kernel without the globals of Numba's own modules. It never reads them, and they import SciPy."""

    def reduce(self, compiled: Any) -> tuple[Any, ...]:
        *rest, environments = super().reduce(compiled)
        return *rest, tuple(map(self._bare, environments))

    @staticmethod
    def _bare(environment: Any) -> Any:
        bare = Environment({"__name__": "builtins"})
        bare.consts[:] = environment.consts
        bare.env_name = environment.env_name
        return bare if environment.globals["__name__"].startswith("numba.") else environment


class _Cache(FunctionCache):
    """Numba watches only a kernel's own file. This cache also watches the kernels and constants that it uses."""

    _impl_class = _Packer

    def _index_key(self, signature: Any, codegen: Any) -> tuple[Any, ...]:
        used = sorted({repr(OPTIONS), *_used_by(self._py_func, set())})
        return *super()._index_key(signature, codegen), hashlib.sha256("\n".join(used).encode()).hexdigest()

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba would first load its whole compiler, for half a second. Compiled code needs only its runtime.
        rtsys.initialize(context)
        loaded = self._load_overload(signature, context)
        if loaded is None:
            _say_once("Compiling for this machine, which takes about half a minute and happens once.")
        return loaded

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):  # a full cache folder costs only another compilation
            super().save_overload(signature, compiled)


class _NoCache(NullCache):
    def load_overload(self, signature: Any, context: Any) -> None:
        _say_once("Compiling for this machine. To do that only once, set NUMBA_CACHE_DIR to a writable folder.")


@cache
def _say_once(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def _used_by(function: Any, seen: set[Any]) -> Iterator[str]:
    """Describe everything that compiling the function freezes into it."""
    if function in seen:
        return
    seen.add(function)
    yield _file_hash(function.__code__.co_filename)
    names = set(_names(function.__code__))
    scopes = [function.__globals__]
    scopes += [vars(value) for name in names if _is_ours(value := function.__globals__.get(name))]
    for name, value in ((name, scope[name]) for scope in scopes for name in names if name in scope):
        if isinstance(value, Dispatcher):
            yield from _used_by(value.py_func, seen)
        elif inspect.isfunction(definition := getattr(value, "_defn", None)):  # an intrinsic
            yield from _used_by(definition, seen)
        elif isinstance(value, np.ndarray):
            yield f"{name}={hashlib.sha256(value.tobytes()).hexdigest()}"
        elif isinstance(value, int | float | str | tuple | np.generic):
            yield f"{name}={value!r}"


def _is_ours(value: Any) -> bool:
    return isinstance(value, ModuleType) and value.__name__.startswith("linkcount.")


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


@cache
def _file_hash(path: str) -> str:
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()
