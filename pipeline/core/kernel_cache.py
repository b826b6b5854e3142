"""Compiled kernels on disk. This rests on private parts of Numba, so `jit` uses it only with the tested version.

Numba's own cache misses a change to a function or constant in another file, can pair a new index with old code after a
failed write, and fails for good once damaged. Here each file is named by a hash of all that went into it.
"""

import hashlib
import pickle
import sys
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import CompileResultCacheImpl, FunctionCache
from numba.core.environment import Environment
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

from linkcount.pipeline.core.kernel_source import describe_kernel, describe_types
from linkcount.pipeline.core.progress import say_once

CHECKSUM_BYTES = 32


class _WithoutGlobals(CompileResultCacheImpl):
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


class KernelCache(FunctionCache):
    _impl_class = _WithoutGlobals

    def __init__(self, compiled: Any) -> None:
        super().__init__(compiled.py_func)
        self.compiled = compiled
        self._cache_file = _Files(Path(self.cache_path))

    def _index_key(self, signature: Any, codegen: Any) -> str:
        _, *machine_and_bytecode = super()._index_key(signature, codegen)
        versions = numba.__version__, sys.implementation.cache_tag
        function = self.compiled.py_func
        parts = versions, machine_and_bytecode, function.__module__, describe_types(signature)
        digest = hashlib.sha256(f"{parts}{describe_kernel(self.compiled)}".encode()).hexdigest()
        return f"{function.__name__}-{digest[:24]}.nbc"

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba would first load its whole compiler, for 0.4 s of every run. Compiled code needs only its runtime.
        rtsys.initialize(context)
        return self._load_overload(signature, context)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):  # a full cache folder costs only another compilation
            super().save_overload(signature, compiled)


class _Files:
    """Each file is a checksum and a pickle. One that is missing or damaged is compiled and written again."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def load(self, name: str) -> Any:
        with suppress(OSError):
            content = (self.folder / name).read_bytes()
            if content[:CHECKSUM_BYTES] == hashlib.sha256(content[CHECKSUM_BYTES:]).digest():
                return pickle.loads(content[CHECKSUM_BYTES:])
        say_once("Compiling for this machine, which takes about half a minute and happens once.")
        return None

    def save(self, name: str, code: Any) -> None:
        content = dumps(code)
        draft = self.folder / f"{uuid.uuid4().hex}.tmp"
        try:
            draft.write_bytes(hashlib.sha256(content).digest() + content)
            draft.replace(self.folder / name)
        finally:
            draft.unlink(missing_ok=True)
