"""Write one bucket's entities and links."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from linkcount.pipeline.comparison.counts import patterns_from_arrow
from linkcount.pipeline.comparison.scheme import Scheme
from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.entities.bucket import Bucket, Grouping
from linkcount.pipeline.entities.ring_kernel import FORCED
from linkcount.pipeline.model.describe import BITS
from linkcount.pipeline.model.regions import Regions

_DECISIONS = ["link", "clerical", "non-link"]


def _labels(codes: np.ndarray, names: list[str]) -> pa.Array:
    return pa.DictionaryArray.from_arrays(codes.astype(np.int8), pa.array(names))


def entity_ids(uid: np.ndarray) -> pa.Array:
    """A letter, so that no spreadsheet takes the id for a number, and 16 hexadecimal digits."""
    text = np.full((len(uid), 17), ord("p"), np.uint8)
    text[:, 1:] = np.frombuffer(uid.astype(">u8").tobytes().hex().encode(), np.uint8).reshape(-1, 16)
    offsets = np.arange(len(uid) + 1, dtype=np.int32) * 17
    return pa.Array.from_buffers(pa.string(), len(uid), [None, pa.py_buffer(offsets), pa.py_buffer(text.reshape(-1))])


def entities_table(bucket: Bucket, grouping: Grouping, scheme: Scheme) -> pa.Table:
    source = _labels(bucket.source, scheme.lists)
    return pa.table(
        {
            "source": source,
            "record_id": bucket.records["record_id"],
            "entity_id": entity_ids(bucket.uid[grouping.entity]),
        }
    )


def links_table(bucket: Bucket, grouping: Grouping, scheme: Scheme, regions: Regions) -> pa.Table:
    """A pair is placed by its odds among all its rivals or, where the user asked for error rates, by its own odds."""
    a, b = bucket.ends
    own = bucket.links["odds"].to_numpy()
    is_together = grouping.entity[a] == grouping.entity[b]
    odds = np.log((grouping.probability + 1e-9) / (1 - grouping.probability + 1e-9))
    is_link = is_together & ((own if regions.is_asked else odds) >= regions.link)
    is_clerical = is_together | (odds >= regions.review) | ((own >= regions.review) & regions.is_asked)
    shown = np.flatnonzero(is_clerical | (own <= -FORCED))
    decision = np.select([own[shown] <= -FORCED, is_link[shown]], [2, 0], 1)
    a, b = np.where(bucket.source[a] <= bucket.source[b], [a, b], [b, a])[:, shown]
    patterns = patterns_from_arrow(bucket.links["pattern"]).take(shown, axis=0)
    ids = bucket.records["record_id"]
    levels = {
        f"level_{comparison.field}": _labels(patterns[:, 1 + f], [level.name for level in comparison.levels])
        for f, comparison in enumerate(scheme.comparisons)
    }
    return pa.table(
        {
            "source_a": _labels(bucket.source[a], scheme.lists),
            "record_id_a": ids.take(a),
            "source_b": _labels(bucket.source[b], scheme.lists),
            "record_id_b": ids.take(b),
            "weight": bucket.links["weight"].to_numpy()[shown] * BITS,
            "probability": grouping.probability[shown],
            "decision": _labels(decision, _DECISIONS),
            **levels,
        }
    )


def write_parquet(folder: Folder, name: str, table: pa.Table) -> None:
    repeated = [field.name for field in table.schema if pa.types.is_dictionary(field.type)]
    codecs = {name: "none" if name == "entity_id" else "snappy" for name in table.column_names}  # it is random digits
    with folder.create(name) as file:  # without Arrow's schema, the repeated labels read back as plain text
        pq.write_table(
            table, file, compression=codecs, use_dictionary=repeated, write_statistics=False, store_schema=False
        )
