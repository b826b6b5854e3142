"""Union-find over all records, out of core: a task holds the parents of one range, and streams its messages.

1. Join: each range takes in the links whose later record it holds. What that shows about the records of earlier
   ranges goes to those as further links, until none is left. A component's root is then its first record.
2. Climb: a record whose parent is in another range asks for that parent's parent, until it has reached its root.

Both take a few rounds, and an input of one range takes only the first.
"""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from linkcount.pipeline.core.work import Mapper
from linkcount.pipeline.entities import components_kernel
from linkcount.pipeline.entities.ranges import Inbox, Message, Ranges


class _Job(NamedTuple):
    number: int  # of the range
    inbox: Inbox
    name: str  # for what it writes; a task that runs twice must find its input as it was


@dataclass
class Forest:
    ranges: Ranges
    name: str  # of its folder among the messages
    uids: Callable[[int], np.ndarray]  # of a range's records
    is_open: Callable[[int], np.ndarray] | None  # which of a range's records take part, unless all do
    least_odds: float
    saved: dict[int, str] = field(default_factory=dict)  # the last job to change each range's parents
    rounds: int = 0

    def grow(self, links: dict[int, Inbox], map_: Mapper) -> dict[int, Inbox]:
        """`links` have the columns `earlier` and `odds`.

        Returns the questions of the climb. Each record outside its root's range is in just one that is `to` a root,
        with its `record` (a position) and `uid`.
        """
        while links:
            links = self._round(self._join, links, map_, "join records")
        asked: dict[int, Inbox] = defaultdict(list)
        answers: dict[int, Inbox] = {number: [] for number in self.saved if number}
        while answers and (questions := self._round(self._ask, answers, map_, "find roots")):
            for number, inbox in questions.items():
                asked[number] += inbox
            answers = self._round(self._answer, questions, map_, "find roots", saves=False)
        return asked

    def parents(self, number: int) -> np.ndarray:
        """Counted from the range's first record. Each is a root, or else negative."""
        if number not in self.saved:
            return np.arange(self.ranges.size(number))
        return self.ranges.folder.read_table(f"{self.saved[number]}.parents")["parent"].to_numpy().copy()

    def _round(
        self,
        task: Callable[[_Job], list[Message]],
        inboxes: dict[int, Inbox],
        map_: Mapper,
        label: str,
        saves: bool = True,
    ) -> dict[int, Inbox]:
        jobs = [_Job(number, inbox, f"{self.name}/{self.rounds}-{number}") for number, inbox in inboxes.items()]
        posted = map_(task, jobs, label)
        self.rounds += 1
        if saves:
            self.saved |= {job.number: job.name for job in jobs}
        return self.ranges.inboxes(posted)

    def _save(self, job: _Job, parent: np.ndarray) -> None:
        self.ranges.folder.write_table(f"{job.name}.parents", pa.table({"parent": parent}))

    def _join(self, job: _Job) -> list[Message]:
        parent = self.parents(job.number)
        first = self.ranges.starts[job.number]
        messages = []
        is_first = self.rounds == 0
        is_open = self.is_open(job.number) if is_first and self.is_open else None
        for k, names in enumerate(job.inbox):
            later, links = self.ranges.read(job.number, names, ["earlier", "odds"] if is_first else ["earlier"])
            earlier = links["earlier"].to_numpy() - first
            if is_first:
                used = links["odds"].to_numpy() >= self.least_odds
                if is_open is not None:
                    used &= is_open[later]
                later = later[used]
                earlier = earlier[used]
            left = components_kernel.join(parent, later, earlier)
            passed_on = pa.table({"to": later[:left] + first, "earlier": earlier[:left] + first})
            messages.append(self.ranges.post(f"{job.name}-{k}", passed_on))
        components_kernel.flatten(parent)
        self._save(job, parent)
        return messages

    def _ask(self, job: _Job) -> list[Message]:
        """At first every record asks whose parent is in another range. Later, those that were given a new one."""
        parent = self.parents(job.number)
        first = self.ranges.starts[job.number]
        asks = np.zeros(len(parent), bool) if job.inbox else parent < 0
        for names in job.inbox:
            record, answers = self.ranges.read(job.number, names)
            parent[record] = answers["parent"].to_numpy() - first
            asks[record] = True
        self._save(job, parent)
        record = np.flatnonzero(asks)
        uid = self.uids(job.number)
        questions = pa.table({"to": parent[record] + first, "record": record + first, "uid": uid[record]})
        starts = range(0, len(questions), self.ranges.bundle)
        return [self.ranges.post(f"{job.name}-{at}", questions.slice(at, self.ranges.bundle)) for at in starts]

    def _answer(self, job: _Job) -> list[Message]:
        """A record that has reached its root gets no answer."""
        parent = self.parents(job.number)
        first = self.ranges.starts[job.number]
        messages = []
        for k, names in enumerate(job.inbox):
            asked, questions = self.ranges.read(job.number, names, ["record"])
            answers = pa.table({"to": questions["record"], "parent": parent[asked] + first})
            messages.append(self.ranges.post(f"{job.name}-{k}", answers.filter(parent[asked] != asked)))
        return messages
