"""Everything that compiling a kernel freezes into it, as text that changes whenever the kernel would."""

import hashlib
import inspect
from collections.abc import Iterator
from enum import Enum
from functools import cache
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

import numpy as np
from numba.extending import is_jitted


@cache
def file_hash(path: str) -> str:
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()


def describe_kernel(compiled: Any) -> str:
    """The files of a kernel and of the functions that it calls, their options, and the constants that they read."""
    return repr(_describe(compiled, set()))


def describe_types(kind: Any) -> Any:
    """Numba's name for a named tuple leaves out its fields, whose order decides what a kernel reads."""
    members = kind if isinstance(kind, tuple) else getattr(kind, "types", ())
    return str(kind), getattr(kind, "fields", None), [describe_types(member) for member in members]


def _describe(value: Any, seen: set[Any]) -> Any:
    if is_jitted(value):
        return sorted(value.targetoptions.items()), _describe(value.py_func, seen)
    if inspect.isfunction(value):
        return _describe_function(value, seen)
    if type(value).__module__ == "numba.core.extending":  # an intrinsic
        return _describe(value.__wrapped__, seen)
    if isinstance(value, np.ndarray):
        return value.dtype.str, value.shape, hashlib.sha256(value.tobytes()).hexdigest()
    if isinstance(value, tuple):
        return getattr(value, "_fields", None), [_describe(member, seen) for member in value]
    if isinstance(value, type) and issubclass(value, Enum):
        return list(value)
    if isinstance(value, type):
        return value.__name__, getattr(value, "_fields", None), getattr(value, "_field_defaults", None)
    return value if isinstance(value, int | float | str | bytes | np.generic | np.dtype) else None


def _describe_function(function: Any, seen: set[Any]) -> Any:
    if function in seen or function.__module__.startswith(("numba.", "numpy")):
        return function.__qualname__
    seen.add(function)
    code = function.__code__
    used = [(name, _describe(value, seen)) for name, value in _globals_read(function)]
    return function.__qualname__, file_hash(code.co_filename), _describe(function.__defaults__, seen), used


def _globals_read(function: Any) -> Iterator[tuple[str, Any]]:
    """The values that a function names, whether directly or as attributes of one of our modules."""
    names = sorted(set(_names(function.__code__)))
    named = [function.__globals__.get(name) for name in names]
    modules = [value for value in named if isinstance(value, ModuleType) and value.__name__.startswith("linkcount.")]
    for scope in (function.__globals__, *map(vars, modules)):
        yield from ((name, scope[name]) for name in names if name in scope)


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)
