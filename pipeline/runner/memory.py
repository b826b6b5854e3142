"""How a memory limit is shared out among tasks."""

from pydantic import ByteSize, TypeAdapter, ValidationError

from linkcount.pipeline.core.errors import InputError

MB = 10**6
PROGRAM_BYTES = 750 * MB  # the interpreter, the libraries and the embedded Prefect server
WORKER_PROGRAM_BYTES = 300 * MB  # a worker of an existing cluster
DEFAULT_BYTES_PER_WORKER = 900 * MB
LEAST_BYTES_PER_WORKER = 100 * MB
LEAST_BYTES = 400 * MB
TASK_SHARE = 0.6  # the rest is for what allocators have freed but not yet given back


def parse_limit(workers: int | None, size: str | int | None) -> int | None:
    """Check --workers and --memory, and return the latter in bytes."""
    if workers is not None and workers < 1:
        raise InputError("--workers must be 1 or more.")
    if size is None:
        return None
    try:
        count = int(TypeAdapter(ByteSize).validate_python(size))
    except ValidationError:
        raise InputError(f"--memory {size} is not a size. Write one such as 4GB or 800MB.") from None
    if count < LEAST_BYTES:
        raise InputError(f"--memory {size} is too little. Give {LEAST_BYTES // MB}MB or more, with its unit.")
    return count


def task_bytes(memory: int, threads: int, program: int) -> int:
    """What one task may use, in a process that runs `threads` of them within `memory`."""
    return int(TASK_SHARE * _spare(memory, program) / threads)


def plan(workers: int | None, memory: int | None, cores: int, machine: int) -> tuple[int, int]:
    """Return the embedded cluster's number of workers, and the bytes that each one's task may use."""
    memory = memory or min(PROGRAM_BYTES + (workers or cores) * DEFAULT_BYTES_PER_WORKER, machine * 3 // 4)
    most = max(1, _spare(memory, PROGRAM_BYTES) // LEAST_BYTES_PER_WORKER)
    if workers and workers > most:
        raise InputError(f"{memory // MB}MB is enough for {most} workers. Raise --memory or lower --workers.")
    workers = workers or min(cores, most)
    return workers, task_bytes(memory, workers, PROGRAM_BYTES)


def _spare(memory: int, program: int) -> int:
    return max(memory - program, memory // 2)
