"""Settings for a process that is ours alone. A notebook that calls the Python functions keeps its own."""

import atexit
import ctypes
import gc
import os
import signal
import sys
from contextlib import suppress
from importlib.util import cache_from_source

ONE_THREAD_EACH = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


def tune_process() -> None:
    _keep_bytecode()
    tune_memory()
    atexit.register(gc.freeze)  # spares the interpreter a last search for garbage
    os.environ.update(ONE_THREAD_EACH)  # Dask's tasks are the parallelism
    os.environ.setdefault("AWS_EC2_METADATA_DISABLED", "true")  # an S3 client without keys would go looking for some
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # unwinds, and so cleans up


def tune_memory() -> None:
    gc.set_threshold(400_000, 20, 100)  # imports make many objects and no garbage
    # Arrow and NumPy then reuse each other's freed memory. It counts only if Arrow has yet to be imported.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    # glibc hands each large array back to the system, whose clearing of fresh pages then takes a tenth of a run.
    trim_threshold = -1
    mmap_threshold = -3
    if sys.platform != "linux":
        return
    with suppress(AttributeError, OSError):  # other C libraries have no such settings
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(mmap_threshold, 32 * 2**20)
        mallopt(trim_threshold, 256 * 2**20)


def _keep_bytecode() -> None:
    """Parsing the libraries afresh costs seconds in every run, so an install that keeps no bytecode gets a cache."""
    import typer

    if sys.pycache_prefix or all(os.path.exists(cache_from_source(file)) for file in (__file__, typer.__file__)):
        return
    folder = os.path.join(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "linkcount")
    with suppress(OSError):
        os.makedirs(folder, 0o700, exist_ok=True)
    if os.access(folder, os.W_OK):
        sys.pycache_prefix = folder
        sys.dont_write_bytecode = False
        os.environ.update(PYTHONPYCACHEPREFIX=folder, PYTHONDONTWRITEBYTECODE="")  # for the processes that we start
