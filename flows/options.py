"""How a run is carried out. Only paths and numbers, since Prefect stores a flow's parameters."""

import os
from dataclasses import dataclass

from linkcount.pipeline.core.errors import InputError

Place = str | os.PathLike[str]


@dataclass(frozen=True)
class Options:
    workers: int | None = None
    memory: str | int | None = None
    scheduler: str | None = None
    scratch: Place | None = None
    previous: Place | None = None
    seed: int = 0
    dashboard: bool = False

    def check(self) -> None:
        """Refuse bad values before anything starts, and so before a schedule's first night."""
        from linkcount.pipeline.runner.memory import parse_limit

        parse_limit(self.workers, self.memory)
        if not 0 <= self.seed < 2**32:
            raise InputError(f"--seed must be from 0 to {2**32 - 1}.")
