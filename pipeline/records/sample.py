"""A bounded sample of the records, chosen by their ids, so that the order of lists and rows cannot change it."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from linkcount.pipeline.core.hashing import mix
from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.core.work import Mapper, Work
from linkcount.pipeline.records.prepared import Part, Prepared

SAMPLE = 120_000
_LARGEST_SAMPLE = 500_000
_LIKE_RECORDS = 4800  # the sample holds as many matches as a whole input of this many records
_LEAST_OF_A_LIST = 3_000


class LeftOut(NamedTuple):
    records: Counter[str]  # by list
    mask: Callable[[int, int], np.ndarray]  # over the records of a part, from its number and its size


def draw_sample(work: Work, prepared: Prepared, left_out: LeftOut | None = None) -> pa.Table:
    """Return the `field:` columns, `uid` and `source`, the list's number, in a random order."""
    return sample_fields(work.stages["prepare"], prepared.parts, list(prepared.fields), work.map, work.seed, left_out)


def sample_fields(
    folder: Folder, parts: list[Part], fields: list[str], map_: Mapper, seed: int = 0, left_out: LeftOut | None = None
) -> pa.Table:
    records: Counter[str] = Counter()
    for part in parts:
        records[part.source] += part.rows
    records.subtract(left_out.records if left_out else {})
    total = records.total()
    wanted = np.clip(np.sqrt(total * _LIKE_RECORDS), SAMPLE, _LARGEST_SAMPLE)
    rates = {name: max(wanted / total, _LEAST_OF_A_LIST / max(size, 1)) for name, size in sorted(records.items())}
    sample = pa.concat_tables(
        map_(partial(_sample_part, folder, fields, rates, seed, left_out), enumerate(parts), "sample")
    )
    return sample.take(np.argsort(sample["order"].to_numpy())).drop_columns("order")


def _sample_part(
    folder: Folder,
    fields: list[str],
    rates: dict[str, float],
    seed: int,
    left_out: LeftOut | None,
    item: tuple[int, Part],
) -> pa.Table:
    number, part = item
    table = folder.read_table(part.file)
    uid = table["uid"].to_numpy()
    uniform = mix(uid, np.uint64(seed + 1))
    is_chosen = uniform / 2**64 <= rates[part.source]
    if left_out:
        is_chosen &= ~left_out.mask(number, part.rows)
    chosen = np.flatnonzero(is_chosen)
    columns = {f"field:{name}": table[f"field:{name}"].take(chosen).cast(pa.string()) for name in fields}
    source = np.full(len(chosen), list(rates).index(part.source), np.uint8)
    return pa.table({**columns, "uid": uid[chosen], "source": source, "order": uniform[chosen]})
