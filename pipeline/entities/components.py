"""Label each record with its connected component. An oversize one is found again without its weakest links."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa

from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.core.work import Mapper
from linkcount.pipeline.entities import components_kernel
from linkcount.pipeline.entities.forest import Forest
from linkcount.pipeline.entities.ranges import Inbox, Message, Ranges

LARGEST_COMPONENT = 100_000  # records
CUTS = np.array([-1e5, -4, -2, 0, 2, 5, 10, 20, 40, 1e5])  # log odds; the last spares only reviewers' links


@dataclass(frozen=True)
class Components:
    prepared: Folder
    files: list[str]  # of the prepared parts
    rows: list[int]  # and their records
    ranges: Ranges
    largest: int
    cut: int = 0  # which of `CUTS` is in force

    def find(self, links: dict[int, Inbox], map_: Mapper) -> tuple["Components", int]:
        """Return the components at the last cut that was needed, and how many records were in oversize ones."""
        forest = Forest(self.ranges, f"cut{self.cut}", self._uids, self._is_open if self.cut else None, CUTS[self.cut])
        asked = forest.grow(links, map_)
        numbers = range(len(self.ranges))
        counted = map_(partial(self._count, forest), [(n, asked.get(n, [])) for n in numbers], "count components")
        told = self.ranges.inboxes(counted)
        oversize = sum(map_(partial(self._label, forest), [(n, told.get(n, [])) for n in numbers], "label records"))
        self.ranges.folder.remove(forest.name)
        self.ranges.folder.remove(f"labels{self.cut - 1}")
        if oversize and self.cut + 1 < len(CUTS):
            return replace(self, cut=self.cut + 1).find(links, map_)[0], oversize
        return self, oversize

    def of_part(self, part: int, columns: list[str] | None = None) -> pa.Table:
        """For each record its `component`, that component's `size`, and the `cut` at which it was found.

        A component is named by its least uid, which no order of the rows can change.
        """
        return self.ranges.folder.read_table(f"labels{self.cut}/{part}.arrow", columns)

    def of_range(self, number: int, columns: list[str] | None = None) -> pa.Table:
        return pa.concat_tables(self.of_part(part, columns) for part in self.ranges.parts[number])

    def _uids(self, number: int) -> np.ndarray:
        tables = (self.prepared.read_table(self.files[part], ["uid"]) for part in self.ranges.parts[number])
        return np.concatenate([table["uid"].to_numpy() for table in tables])

    def _is_open(self, number: int) -> np.ndarray:
        return replace(self, cut=self.cut - 1).of_range(number, ["size"])["size"].to_numpy() > self.largest

    def _count(self, forest: Forest, item: tuple[int, Inbox]) -> list[Message]:
        """Name and count the components whose root is in this range, and tell their members in other ranges."""
        number, inbox = item
        parent = forest.parents(number)
        name = self._uids(number)
        size = np.zeros(len(parent), np.int32)

        def members(names: list[str]) -> tuple[np.ndarray, pa.Table]:
            asked, questions = self.ranges.read(number, names)
            return asked[parent[asked] == asked], questions.filter(parent[asked] == asked)

        for roots, others in map(members, inbox):
            np.minimum.at(name, roots, others["uid"].to_numpy())
            np.add.at(size, roots, np.int32(1))
        components_kernel.label(parent, name, size)
        labels = pa.table({"component": name, "size": size})
        self.ranges.folder.write_table(f"{forest.name}/{number}.labels", labels)
        told = (labels.take(roots).add_column(0, "to", others["record"]) for roots, others in map(members, inbox))
        return [self.ranges.post(f"{forest.name}/told-{number}-{k}", table) for k, table in enumerate(told)]

    def _label(self, forest: Forest, item: tuple[int, Inbox]) -> int:
        """Write the labels of a range's parts. Returns how many records are still in oversize components."""
        number, inbox = item
        own = self.ranges.folder.read_table(f"{forest.name}/{number}.labels")
        found = {column: own[column].to_numpy().copy() for column in own.column_names}
        for names in inbox:
            record, told = self.ranges.read(number, names)
            for column, values in found.items():
                values[record] = told[column].to_numpy()
        found["cut"] = np.full(len(own), self.cut, np.int8)
        if self.cut:
            is_open = self._is_open(number)
            before = replace(self, cut=self.cut - 1).of_range(number)
            found = {column: np.where(is_open, values, before[column].to_numpy()) for column, values in found.items()}
        labels = pa.table(found)
        for part in self.ranges.parts[number]:
            self.ranges.folder.write_table(f"labels{self.cut}/{part}.arrow", labels.slice(0, self.rows[part]))
            labels = labels.slice(self.rows[part])
        return int(np.count_nonzero(found["size"] > self.largest))
