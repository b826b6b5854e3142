"""What a stage is given to do its work."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from linkcount.pipeline.core.storage import Folder

if TYPE_CHECKING:
    from linkcount.pipeline.core.study import Study

Item = TypeVar("Item")
Result = TypeVar("Result")


class Mapper(Protocol):
    """Runs one task for each item and returns the results in order. `label` names the step in progress displays."""

    def __call__(self, task: Callable[[Item], Result], items: Iterable[Item], label: str) -> list[Result]: ...


def map_here(task: Callable[[Item], Result], items: Iterable[Item], label: str) -> list[Result]:
    """The mapper that needs no cluster."""
    return [task(item) for item in items]


@dataclass
class Work:
    study: "Study"
    folder: Folder  # this stage's own; kept
    scratch: Folder  # removed when the stage ends
    stages: dict[str, Folder]  # the folders of the earlier stages, by name
    map: Mapper = map_here
    workers: int = 1  # tasks that run at once
    task_bytes: int = 2**30  # the memory that one task may use
    seed: int = 0
    warnings: list[str] = field(default_factory=list)  # a stage appends to these; they reach summary.json
    summary: dict[str, Any] = field(default_factory=dict)  # what the earlier stages reported, their warnings included
    previous: Folder | None = None  # the finished run whose entity ids, decisions and audit are carried on

    @property
    def out(self) -> Folder:
        """The run's folder, which holds its earlier result until this one is published."""
        return Folder(self.folder.url.rsplit("/", 2)[0])
