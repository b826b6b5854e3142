"""A few records to look at: the most doubtful pairs and entities, and some entities drawn by lot."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.records.cleaning import text
from linkcount.pipeline.records.readers.base import cells
from linkcount.pipeline.results.export import spelling
from linkcount.pipeline.results.export.records import Block, Records
from linkcount.pipeline.results.finished import Finished
from linkcount.pipeline.results.review.doubtful import doubtful_entities, doubtful_pairs

PAIRS = 25
ENTITIES = 15
DRAWN = 5_000  # entities, about, of which those with several records are eligible


@dataclass(frozen=True)
class Shown:
    source: str
    record_id: str
    entity_id: str
    written: dict[str, str | None]  # by field
    compared: dict[str, str | None]


@dataclass(frozen=True)
class Example:
    records: list[Shown]
    probability: float | None = None  # of a pair
    false_links: float | None = None  # expected, in a doubtful entity

    @property
    def joined(self) -> bool:
        return len({record.entity_id for record in self.records}) == 1

    def has(self, field: str) -> bool:
        return any(record.compared[field] for record in self.records)

    def differs(self, field: str) -> bool:
        return len({record.compared[field] for record in self.records} - {None}) > 1


def examples(run: Folder, records: Records, entities: int) -> tuple[list[Example], ...]:
    """Return the doubtful pairs, the doubtful entities and the drawn ones, from one pass over the lists."""
    finished = Finished(run, records.stages, records.study)
    doubtful = doubtful_pairs(finished, [], PAIRS)
    shaky = doubtful_entities(finished, ENTITIES)
    wanted = [record_id for pair in doubtful for _, record_id in (pair.a, pair.b)]
    wanted += [record_id for _, members in shaky for _, record_id in members]
    found: dict[tuple[str, str], Shown] = {}
    drawn: defaultdict[int, list[Shown]] = defaultdict(list)
    for source in records.prepared.records:
        for block in records.blocks(source):
            lots = text.hashes(cells(block.prepared, "entity_id"), "examples")
            is_drawn = lots / 2.0**64 < DRAWN / entities
            chosen = is_drawn | text.among(cells(block.prepared, "record_id"), wanted)
            some = Block(source, block.given.filter(chosen), block.prepared.filter(chosen))
            for at, record in zip(np.flatnonzero(chosen), _records(some, records), strict=True):
                found[source, record.record_id] = record
                drawn[int(lots[at])] += [record] * int(is_drawn[at])
    pairs = [Example([found[pair.a], found[pair.b]], pair.probability) for pair in doubtful]
    groups = [Example([found[record] for record in members], false_links=false) for false, members in shaky]
    return pairs, groups, [Example(group) for _, group in sorted(drawn.items()) if len(group) > 1][:ENTITIES]


def _records(block: Block, records: Records) -> list[Shown]:
    written = {}
    compared = {}
    for field, kind in records.prepared.fields.items():
        compared[field] = normal = cells(block.prepared, f"field:{field}")
        own = spelling.iso_dates(normal) if kind == "date" else spelling.as_written(block, records.study, field)
        written[field] = pc.coalesce(own, normal)
    ids = (block.prepared[column].to_pylist() for column in ("record_id", "entity_id"))
    rows = zip(*ids, pa.table(written).to_pylist(), pa.table(compared).to_pylist(), strict=True)
    return [Shown(block.source, *row) for row in rows]
