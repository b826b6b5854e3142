"""How a run is carried out. A schedule's options are only paths and numbers, since Prefect stores them."""

import os
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

from linkcount.pipeline.core.errors import InputError

Place = str | os.PathLike[str]
Scheduler = Any  # an address, or a Dask client


@dataclass(frozen=True)
class Options:
    workers: int | None = None
    memory: str | int | None = None
    scheduler: Scheduler | None = None
    scratch: Place | None = None
    previous: Place | None = None
    seed: int = 0
    dashboard: bool = False

    def check(self) -> None:
        """Refuse bad values before anything starts, and so before a schedule's first night."""
        from linkcount.pipeline.runner.memory import parse_limit

        parse_limit(self.workers, self.memory)
        if self.dashboard and not (self.scheduler or has_dashboard()):
            raise InputError("--dashboard needs the package bokeh. Install it with `pip install bokeh`.")
        if not 0 <= self.seed < 2**32:
            raise InputError(f"--seed must be from 0 to {2**32 - 1}.")


def has_dashboard() -> bool:
    """Dask draws its dashboard with Bokeh, which is an optional dependency."""
    return find_spec("bokeh") is not None
