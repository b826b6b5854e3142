"""§2.2 for a run: how many records have the very values of another person's record.

A sample of people is followed through all the records, so that the work is one pass and the memory is bounded. People
are those of a posterior draw and not the final entities, which would hide every namesake that was more likely linked.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.core.work import Work
from linkcount.pipeline.entities.bucket import Grouping
from linkcount.pipeline.entities.rates import Resolved
from linkcount.pipeline.records.prepared import Part, Prepared
from linkcount.pipeline.theory.hashes import record_hashes

SAMPLE = 30_000  # records; a share has a standard error of about 0.004 at most


@dataclass(frozen=True)
class Sharing:
    share: float  # of the records, whose values a different person's record has too
    own: float  # the mean share, among the records with a record's values, that are its own person's: the paper's M/N


def measure_sharing(work: Work) -> Sharing:
    prepared = Prepared.read(work.stages["prepare"])
    resolved = work.stages["resolve"]
    starts = np.cumsum([0, *(part.rows for part in prepared.parts)])
    sample = partial(_sample_people, resolved, SAMPLE / max(starts[-1], 1))
    positions, people = np.concatenate(work.map(sample, range(Resolved.read(resolved).buckets), "sample people"), 1)
    if not len(positions):
        return Sharing(0.0, 1.0)
    order = np.argsort(positions)
    rows = np.split(positions[order], np.searchsorted(positions[order], starts[1:-1]))
    jobs = [(number, part, rows[number] - starts[number]) for number, part in enumerate(prepared.parts)]
    hashes = work.map(partial(_hash_part, work.stages["prepare"], list(prepared.fields), work.scratch), jobs, "hash")
    values, value = np.unique(np.concatenate(hashes), return_inverse=True)
    batches = np.array_split(np.arange(len(jobs)), min(len(jobs), work.workers))
    bearers = np.sum(work.map(partial(_count_bearers, work.scratch, values), batches, "count namesakes"), axis=0)[value]
    _, cell, sizes = np.unique(people[order] * len(values) + value, return_inverse=True, return_counts=True)
    return Sharing(float(np.mean(sizes[cell] < bearers)), float(np.mean(sizes[cell] / bearers)))


def _sample_people(resolved: Folder, share: float, bucket: int) -> np.ndarray:
    """Return the position of each record of the sampled people, and the position of one record of its person."""
    groups = resolved.read_table(f"groups/{bucket}.arrow", ["position", "uid", "entity"])
    position, uid, entity = (column.to_numpy() for column in groups.columns)
    person = Grouping(entity, np.empty(0), **resolved.read_arrays(f"groups/{bucket}.npz")).drawn(0)
    # The low bits, since a person is named after the record with the least uid.
    rows = np.flatnonzero((uid.astype(np.uint32) < share * 2**32)[person])
    return np.array([position[rows], position[person[rows]]], np.int64)


def _hash_part(prepared: Folder, fields: list[str], scratch: Folder, job: tuple[int, Part, np.ndarray]) -> np.ndarray:
    number, part, rows = job
    hashes = record_hashes(prepared, part, fields)
    scratch.write_arrays(f"{number}.npz", {"hashes": np.sort(hashes)})
    return hashes[rows]


def _count_bearers(scratch: Folder, values: np.ndarray, parts: np.ndarray) -> np.ndarray:
    counts = np.zeros(len(values), np.int64)
    for number in parts:
        hashes = scratch.read_arrays(f"{number}.npz")["hashes"]
        counts += np.searchsorted(hashes, values, "right") - np.searchsorted(hashes, values)
    return counts
