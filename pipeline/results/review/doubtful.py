"""Choose the doubtful pairs and entities on which a person's time is best spent."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkcount.pipeline.decisions.pairs import Decision, People
from linkcount.pipeline.records.prepared import Record
from linkcount.pipeline.results.finished import Finished, ends_of
from linkcount.pipeline.results.numbered_pairs import PartOfPairs
from linkcount.pipeline.results.review.pair import Pair
from linkcount.pipeline.results.review.values import record_values

_SHORTLIST = 20  # times the pairs that are wanted
_LEAST_SHORTLIST = 1000
_CLERICAL = pc.field("decision") == "clerical"
_LEAST_DOUBT = 0.01  # the draws cannot show less
_SAME_ENTITIES = 0.1  # what a pair is still worth after another between the same entities


@dataclass(frozen=True)
class DoubtfulPair(Pair):
    probability: float
    is_together: bool
    rivals: int  # the other doubtful pairs that hold one of its records
    levels: dict[str, str]


def doubtful_pairs(run: Finished, decided: list[Decision], limit: int) -> list[DoubtfulPair]:
    """The pairs whose answers would put the most record pairs right, leaving out those already answered or implied."""
    shortlist = _most_doubtful(run, decided, max(_SHORTLIST * limit, _LEAST_SHORTLIST))
    entity = run.entities(record for link in shortlist for record in ends_of(link))
    members = run.members(set(entity.values()))
    size = Counter(members["entity_id"].to_pylist())
    earlier: Counter[frozenset[str]] = Counter()
    for link in shortlist:
        a, b = (entity[record] for record in ends_of(link))
        at_stake = size[a] - 1 if a == b else size[a] * size[b]
        link["worth"] = link["doubt"] * at_stake * _SAME_ENTITIES ** earlier[frozenset((a, b))]
        earlier[frozenset((a, b))] += 1
    chosen = sorted(shortlist, key=lambda link: -link["worth"])[:limit]
    records = [record for link in chosen for record in ends_of(link)]
    values = record_values(run.study, run.stages["prepare"], records)
    held = _times_held(run, records)
    return [
        DoubtfulPair(
            a,
            b,
            (values[a], values[b]),
            link["probability"],
            entity[a] == entity[b],
            held[a] + held[b] - 2,
            {name.removeprefix("level_"): level for name, level in link.items() if name.startswith("level_")},
        )
        for link, (a, b) in zip(chosen, map(ends_of, chosen), strict=True)
    ]


def doubtful_entities(run: Finished, limit: int) -> list[tuple[float, list[Record]]]:
    """The entities that are expected to hold the most false links, with that number and their records."""
    found = []
    for part in PartOfPairs.each(run):
        for first in np.argsort(-part.false, kind="stable")[: min(limit, np.count_nonzero(part.false))]:
            rows = part.records.filter(part.first == first).to_pylist()
            found.append((float(part.false[first]), sorted((row["source"], row["record_id"]) for row in rows)))
    return sorted(found, reverse=True)[:limit]


def _most_doubtful(run: Finished, decided: list[Decision], size: int) -> list[dict[str, Any]]:
    """The open links that are nearest to even odds. Only so many are held at a time."""
    people = People(decided)
    asked = {decision.pair for decision in decided}
    named = pa.array({record_id for pair in asked for _, record_id in pair}, pa.string())
    order = [("doubt", "descending"), *((name, "ascending") for name in ("record_id_a", "record_id_b", "weight"))]
    best: list[pa.Table] = []
    for links in run.batches("links.parquet", _CLERICAL):
        probability = links["probability"].to_numpy()
        doubt = np.maximum(np.minimum(probability, 1 - probability), _LEAST_DOUBT)
        settled = np.logical_and(*(pc.is_in(links[f"record_id_{end}"], named).to_numpy() for end in "ab"))
        ends = map(ends_of, links.filter(settled).to_pylist())  # only those can be
        settled[settled] = [frozenset(pair) in asked or bool(people.verdict(*pair)) for pair in ends]
        links = links.append_column("doubt", pa.array(doubt)).filter(~settled)
        best = [pa.concat_tables([*best, links]).sort_by(order).slice(0, size)]
    return [link for links in best for link in links.to_pylist()]


def _times_held(run: Finished, records: list[Record]) -> Counter[Record]:
    ids = pa.array([record_id for _, record_id in records], pa.string())
    near = run.rows(
        "links.parquet", _CLERICAL & (pc.field("record_id_a").isin(ids) | pc.field("record_id_b").isin(ids))
    )
    return Counter(record for link in near.to_pylist() for record in ends_of(link))
