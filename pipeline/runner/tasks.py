"""What runs on a worker: one task, kept from Dask's sight, and a count of those under way."""

from collections.abc import Callable
from functools import partial
from typing import Any

from linkcount.pipeline.core.errors import LinkcountError, only_safe_errors

_under_way: list[str] = []  # the step of each task that this process is running


class Call:
    """Hides a task's arguments from Dask, which would look into them and print them in its logs."""

    def __init__(self, step: str, task: Callable[[Any], Any], item: Any) -> None:
        self.step = step
        self.action = partial(task, item)


def perform(call: Call) -> Any:
    _under_way.append(call.step)
    try:
        with only_safe_errors():
            return call.action()
    except LinkcountError as failure:
        return failure.with_traceback(None)  # returned, since a worker logs what is raised
    finally:
        _under_way.remove(call.step)


def is_busy(step: str) -> bool:
    return step in _under_way
