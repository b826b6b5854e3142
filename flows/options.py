"""How a run is carried out. Only paths and numbers, since Prefect stores a flow's parameters."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Options:
    workers: int | None = None
    memory: str | int | None = None
    scheduler: str | None = None
    scratch: str | None = None
    previous: str | None = None
    seed: int = 0
    dashboard: bool = False
