"""Deal the records and links into buckets, so that no link crosses from one bucket to another."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pyarrow as pa

from pipeline import shuffle
from pipeline.compare.counts import mix
from pipeline.prepare.prepared import Part
from pipeline.resolve import components_kernel
from pipeline.storage import Folder

LARGEST_COMPONENT = 100_000  # records
_CUTS = (-1e5, -4.0, -2.0, 0.0, 2.0, 5.0, 10.0, 20.0, 40.0, 1e5)  # log odds; the last spares only reviewers' links
_LARGE = 200  # records; such a component would sway the sample, so it is left out
_SAMPLE = 40_000  # records in bucket 0, from which the prior is learnt


def sample_share(records: int) -> float:
    return min(1.0, _SAMPLE / max(records, 1))


@dataclass(frozen=True)
class Dealt:
    oversize: int  # records in components that had to be cut
    cut: int  # links that were likelier than not
    cut_matches: float  # expected among all the links that were cut
    is_sample_fair: bool  # false where large components hold so many records that bucket 0 is unlike the rest


@dataclass(frozen=True)
class Dealer:
    """Reads `scratch/weighed/N.arrow`, and writes the shuffle `scratch/links` and `scratch/dealt/PART.npz`."""

    prepared: Folder
    parts: list[Part]
    scratch: Folder
    link_files: int
    buckets: int
    seed: int
    largest: int = LARGEST_COMPONENT

    def __call__(self, _: object) -> Dealt:
        starts = np.cumsum([0, *(part.rows for part in self.parts)])
        root, oversize = self._components(int(starts[-1]))
        # A component is named by its least uid, which no order of the rows can change.
        name = np.full(len(root), np.iinfo(np.uint64).max, np.uint64)
        for part, start in zip(self.parts, starts, strict=False):
            uid = self.prepared.read_table(part.file, ["uid"])["uid"].to_numpy()
            np.minimum.at(name, root[start : start + part.rows], uid)
        is_large = np.bincount(root, minlength=len(root)) > _LARGE
        for number, (start, end) in enumerate(pairwise(starts)):
            own = root[start:end]
            dealt = {"component": name[own], "bucket": self._bucket(own, name, is_large)}
            self.scratch.write_arrays(f"dealt/{number}.npz", dealt)
        cut, cut_matches = 0, 0.0
        for number, (links, a, b, odds) in enumerate(self._links()):
            bucket = np.where(root[a] == root[b], self._bucket(root[a], name, is_large), -1)
            cut += int((odds[bucket < 0] > 0).sum())
            cut_matches += float((1 + np.tanh(odds[bucket < 0] / 2)).sum() / 2)
            shuffle.send(self.scratch / "links", number, links.schema, shuffle.split(links, bucket, self.buckets))
        return Dealt(oversize, cut, cut_matches, is_sample_fair=is_large[root].sum() <= 0.1 * len(root))

    def _links(self) -> Iterator[tuple[pa.Table, np.ndarray, np.ndarray, np.ndarray]]:
        for number in range(self.link_files):
            links = self.scratch.read_table(f"weighed/{number}.arrow")
            yield links, *(links[name].to_numpy() for name in ("a", "b", "odds"))

    def _components(self, records: int) -> tuple[np.ndarray, int]:
        """Each record's root. An oversize component is found again without its weakest links, until it fits."""
        root: np.ndarray = np.arange(records, dtype=np.int32 if records < 2**31 else np.int64)
        is_open, oversize = np.ones(records, bool), 0
        for cut in _CUTS:
            for _, a, b, odds in self._links():
                used = is_open[a] & is_open[b] & (odds >= cut)
                components_kernel.join(root, a[used], b[used])
            components_kernel.flatten(root)
            is_open = (np.bincount(root) > self.largest)[root]
            if not is_open.any() or cut == _CUTS[-1]:
                break
            oversize = max(oversize, int(is_open.sum()))
            root[is_open] = np.flatnonzero(is_open)
        return root, oversize

    def _bucket(self, roots: np.ndarray, name: np.ndarray, is_large: np.ndarray) -> np.ndarray:
        if self.buckets == 1:
            return np.zeros(len(roots), np.int32)
        luck = mix(name[roots], np.uint64(self.seed + 2))
        is_sampled = (luck / 2**64 < sample_share(len(name))) & ~is_large[roots]
        return np.where(is_sampled, 0, 1 + luck % np.uint64(self.buckets - 1)).astype(np.int32)
