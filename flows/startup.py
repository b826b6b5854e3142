"""Settings for a process that is ours alone. A notebook that calls the Python functions keeps its own."""

import gc
import os
import signal
import sys

ONE_THREAD_EACH = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


def tune_process() -> None:
    os.environ.update(ONE_THREAD_EACH)  # Dask's tasks are the parallelism
    os.environ.setdefault("AWS_EC2_METADATA_DISABLED", "true")  # an S3 client without keys would go looking for some
    gc.set_threshold(200_000, 20, 100)  # imports make many objects and no garbage
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # unwinds, and so cleans up
