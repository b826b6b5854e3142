"""Partition the records and links into buckets, so that no link crosses from one bucket to another."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa

from linkcount.pipeline.core import shuffle
from linkcount.pipeline.core.hashing import mix
from linkcount.pipeline.core.odds import probability
from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.core.totals import add_up
from linkcount.pipeline.core.work import Work
from linkcount.pipeline.entities.components import CUTS, LARGEST_COMPONENT, Components
from linkcount.pipeline.entities.ranges import Inbox, Message, Ranges
from linkcount.pipeline.records.prepared import Part

_LARGE = 200  # records; such a component would sway the sample, so it is left out
_SAMPLE = 40_000  # records in bucket 0, from which the prior is learnt
_BYTES_PER_LINK = 50  # in its file, with a few fields
_LEAST_LINKS = 100_000  # that are worth a task


@dataclass(frozen=True)
class Partitioner:
    components: Components
    buckets: int
    seed: int

    def of_part(self, part: int) -> tuple[pa.ChunkedArray, np.ndarray, int]:
        """Each record's component and bucket, and how many of the records are in large components."""
        labels = self.components.of_part(part, ["component", "size"])
        return labels["component"], self.bucket(labels), int(np.count_nonzero(labels["size"].to_numpy() > _LARGE))

    def bucket(self, labels: pa.Table) -> np.ndarray:
        if self.buckets == 1:
            return np.zeros(len(labels), np.int32)
        uniform = mix(labels["component"].to_numpy(), np.uint64(self.seed + 2))
        share = np.uint64(2**64 * _SAMPLE // self.components.ranges.records)
        is_sampled = (uniform < share) & (labels["size"].to_numpy() <= _LARGE)
        others = 1 + (uniform.astype(np.uint32) * np.uint64(self.buckets - 1) >> np.uint64(32))
        return np.where(is_sampled, 0, others.astype(np.int32))


@dataclass(frozen=True)
class Partitioned:
    partitioner: Partitioner
    senders: int  # of the shuffle `scratch/links`
    oversize: int  # records in components that had to be cut
    cut: int  # links that were likelier than not
    cut_matches: float  # expected among all the links that were cut


def partition_links(work: Work, parts: list[Part], size: int, largest: int = LARGEST_COMPONENT) -> Partitioned:
    """Turn `scratch/weighed/` into the shuffle `scratch/links`. The records will take `size` bytes."""
    rows = [part.rows for part in parts]
    weighed = work.scratch / "weighed"
    out = work.scratch / "links"
    ranges = Ranges.of(rows, work.scratch / "ranges", work.task_bytes)
    sizes = {name: size for name, size in weighed.sizes().items() if name.endswith(".arrow")}
    names = list(sizes)
    link_bytes = sum(sizes.values())
    share = min(ranges.bundle, max(link_bytes // _BYTES_PER_LINK // work.workers + 1, _LEAST_LINKS))
    batches = [names[run.start : run.stop] for run in shuffle.runs(list(sizes.values()), share * _BYTES_PER_LINK)]
    links = work.map(partial(_post_links, weighed, ranges), enumerate(batches), "sort links")

    uncut = Components(work.stages["prepare"], [part.file for part in parts], rows, ranges, largest)
    components, oversize = uncut.find(ranges.inboxes(links), work.map)

    buckets = 1 if ranges.records <= _SAMPLE else 1 + shuffle.count_buckets(size + link_bytes, work)
    partitioner = Partitioner(components, buckets, work.seed)
    # Even with no link at all, the buckets need one sender, for its columns.
    bundles = _bundles(ranges.inboxes(links, share)) or [(0, [links[0][0].name])]
    weak = _bundles(ranges.inboxes(work.map(partial(_assign, partitioner, out), enumerate(bundles), "partition links")))
    lost = work.map(partial(_check, partitioner, out), enumerate(weak, len(bundles)), "check weak links")
    ranges.folder.remove("links")
    return Partitioned(partitioner, len(bundles) + len(weak), oversize, *add_up([(0, 0.0), *lost]))


def _bundles(inboxes: dict[int, Inbox]) -> list[tuple[int, list[str]]]:
    return [(number, names) for number, inbox in inboxes.items() for names in inbox]


def _post_links(weighed: Folder, ranges: Ranges, item: tuple[int, list[str]]) -> list[Message]:
    number, files = item
    links = pa.concat_tables(map(weighed.read_table, files))
    a = links["a"].to_numpy()
    b = links["b"].to_numpy()
    links = links.drop_columns(["a", "b"]).add_column(0, "to", [np.maximum(a, b)])
    return [ranges.post(f"links/{number}", links.add_column(1, "earlier", [np.minimum(a, b)]))]


def _assign(partitioner: Partitioner, folder: Folder, item: tuple[int, tuple[int, list[str]]]) -> list[Message]:
    """A link that is weaker than its component's cut may lead out of it, so it goes on to its other end's range."""
    sender, (number, names) = item
    ranges = partitioner.components.ranges
    record, links = ranges.read(number, names)
    labels = partitioner.components.of_range(number).take(record)
    is_weak = links["odds"].to_numpy() < CUTS[labels["cut"].to_numpy()]
    _send(folder, sender, links, np.where(is_weak, -1, partitioner.bucket(labels)), partitioner.buckets)
    weak = links.append_column("component", labels["component"]).filter(is_weak)
    return [ranges.post(f"weak/{sender}", weak.rename_columns({"to": "later", "earlier": "to"}))]


def _check(partitioner: Partitioner, folder: Folder, item: tuple[int, tuple[int, list[str]]]) -> tuple[int, float]:
    """Assign the weak links whose ends are in one component. Returns `cut` and `cut_matches` for the others."""
    sender, (number, names) = item
    record, links = partitioner.components.ranges.read(number, names)
    labels = partitioner.components.of_range(number).take(record)
    is_cut = labels["component"].to_numpy() != links["component"].to_numpy()
    _send(
        folder,
        sender,
        links.drop_columns("component"),
        np.where(is_cut, -1, partitioner.bucket(labels)),
        partitioner.buckets,
    )
    odds = links["odds"].to_numpy()[is_cut]
    return int((odds > 0).sum()), float(probability(odds).sum())


def _send(folder: Folder, sender: int, links: pa.Table, bucket: np.ndarray, buckets: int) -> None:
    links = links.rename_columns(["a", "b", *links.column_names[2:]])
    shuffle.send(folder, sender, links.schema, shuffle.split(links, bucket, buckets))
