"""Explain a whole entity: what holds its records together, and who else came near."""

from itertools import combinations
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.cluster.hierarchy import linkage, to_tree

from linkcount.pipeline.blocking.lookup import find_records, request
from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.decisions.locate import Decided
from linkcount.pipeline.model.describe import BITS
from linkcount.pipeline.model.mixture import Model
from linkcount.pipeline.results.finished import Finished, ends_of
from linkcount.pipeline.results.review.values import record_values

MOST_RECORDS = 100  # that are shown, since their pairs grow as the square


def explain_entity(run: Finished, entity_id: str) -> dict[str, Any]:
    members = sorted((row["source"], row["record_id"]) for row in run.members([entity_id]).to_pylist())
    if not members:
        raise InputError("The run has no such entity. Use an entity_id of entities.parquet, or a list and a record_id.")
    records = members[:MOST_RECORDS]
    found = find_records(run.stages, request(records))
    places = np.array(list(combinations(np.argsort(found.asked), 2)), int).reshape(-1, 2)
    model = Model.read(run.stages["fit"])
    weights = model.classify(found.patterns(places, model))[0] * BITS if len(places) else np.zeros(0)
    ids = pa.array([record_id for _, record_id in records])
    rows = run.rows("links.parquet", pc.field("record_id_a").isin(ids) | pc.field("record_id_b").isin(ids))
    links = {frozenset(ends_of(link)): link for link in rows.to_pylist()}
    decided = Decided.read(run.stages["fit"])
    pairs = [
        {
            "a": list(a),
            "b": list(b),
            "weight": float(weight),
            "probability_among_rivals": links.get(frozenset((a, b)), {}).get("probability"),
            "compared": bool(is_compared),
            "decided": decided.verdict(found.position[both]) if decided else None,
        }
        for (a, b), both, weight, is_compared in zip(
            combinations(records, 2), places, weights, found.shared_keys(places).sum(axis=0), strict=True
        )
    ]
    values = record_values(run.study, run.stages["prepare"], records)
    return {
        "entity_id": entity_id,
        "size": len(members),
        "records": [{"source": one[0], "record_id": one[1], "values": values[one]} for one in records],
        "pairs": pairs,
        "weakest_join": _weakest_join(records, weights),
        "near": _near(run, set(members), list(links.values())),
    }


def _weakest_join(records: list, weights: np.ndarray) -> dict[str, Any] | None:
    """The two groups between which the best pair is worst: where the entity would come apart first."""
    if not len(weights):
        return None
    top = to_tree(linkage(weights.max() - weights, "single"))
    groups = [[list(records[at]) for at in sorted(side.pre_order())] for side in (top.left, top.right)]
    return {"weight": float(weights.max() - top.dist), "groups": sorted(groups, key=len)}


def _near(run: Finished, members: set, links: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The doubtful pairs with records of other entities, the likeliest first."""
    links = [link for link in links if len(members.intersection(ends_of(link))) == 1]
    entity = run.entities(record for link in links for record in ends_of(link))
    near = []
    for link in sorted(links, key=lambda link: -link["probability"]):
        other, own = sorted(ends_of(link), key=members.__contains__)
        figures = {"weight": link["weight"], "probability_among_rivals": link["probability"]}
        near.append({"a": list(own), "b": list(other), "entity_id": entity[other], **figures})
    return near
