"""The job of `linkcount explain`: why a pair got its weight, or what holds an entity together."""

import os
from typing import Any

import numpy as np
import pyarrow.compute as pc

from linkcount.pipeline.blocking.blocks import Blocks
from linkcount.pipeline.blocking.lookup import find_records, request
from linkcount.pipeline.comparison.rules import spell
from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.core.study import suggestion
from linkcount.pipeline.decisions.locate import Decided
from linkcount.pipeline.model import mixture_kernel
from linkcount.pipeline.model.describe import BITS
from linkcount.pipeline.model.mixture import MATCH, NON_MATCH, Model
from linkcount.pipeline.model.winkler import NOT_COMPARED
from linkcount.pipeline.records.prepared import Record
from linkcount.pipeline.results.finished import Finished, ends_of
from linkcount.pipeline.results.review.values import record_values


def explain(
    run: str | os.PathLike[str],
    list_a: str,
    id_a: str | None = None,
    list_b: str | None = None,
    id_b: str | None = None,
) -> dict[str, Any]:
    """Explain any two records of a finished run, compared or not. Weights are in bits; docs/review.md has the keys.

    Given one record, or an entity's id alone, explain that whole entity.
    """
    finished = Finished.at(run)
    if list_b is not None and id_b is not None:
        return _explain_pair(finished, (list_a, str(id_a)), (list_b, str(id_b)))
    if list_b is not None:
        raise InputError("Name the second record by its list and its id.")
    from linkcount.pipeline.results.review.entity import explain_entity

    if id_a is None:
        return explain_entity(finished, list_a)
    record = (list_a, str(id_a))
    if (entity_id := finished.entities([record]).get(record)) is None:
        raise InputError("The run has no such record. Use a source and a record_id of entities.parquet.")
    return explain_entity(finished, entity_id)


def _explain_pair(finished: Finished, a: Record, b: Record) -> dict[str, Any]:
    found = find_records(finished.stages, request(dict.fromkeys([a, b])))
    if a == b:
        raise InputError("That is the same record twice. Name two records.")
    for asked, (which, (source, _)) in enumerate([("first", a), ("second", b)]):
        if source not in finished.study.lists:
            raise InputError(f"The {which} list is not one of the run's.{suggestion(source, finished.study.lists)}")
        if asked not in found.asked:
            raise InputError(f"The {which} id is not in the list {source!r}. Use a record_id of entities.parquet.")
    model = Model.read(finished.stages["fit"])
    pair = np.array([[0, 1]])
    structure = model.structure
    scheme = model.structure.scheme
    pattern = found.patterns(pair, model)
    (weight,), (posterior,) = model.classify(pattern)
    blocking, terms = chain_rule(model, pattern)
    prior = model.weights.log_prior[pattern[0, 0]]
    entity = finished.entities([a, b])
    values = record_values(finished.study, finished.stages["prepare"], [a, b])
    rules = zip(Blocks.read(finished.stages["block"]).rules, found.shared_keys(pair)[:, 0], strict=True)
    link = _link(finished, a, b)
    decided = Decided.read(finished.stages["fit"])
    return {
        "fields": [
            {
                "field": comparison.field,
                "a": values[a][comparison.field],
                "b": values[b][comparison.field],
                "level": comparison.levels[pattern[0, 1 + f]].name,
                "m": float(np.exp(terms[MATCH, f])),
                "u": float(np.exp(terms[NON_MATCH, f])),
                "weight": float((terms[MATCH, f] - terms[NON_MATCH, f]) * BITS),
            }
            for f, comparison in enumerate(scheme.comparisons)
        ],
        "blocking_weight": blocking * BITS if NOT_COMPARED in structure.classes else None,
        "weight": float(weight * BITS),
        "prior": float(prior * BITS) if np.isfinite(prior) else None,
        "probability": float(posterior[structure.side(MATCH)].sum()),
        "classes": dict(zip(structure.classes, posterior.tolist(), strict=True)),
        "offered_by": [spell(rule, scheme) for rule, is_shared in rules if is_shared],
        "probability_among_rivals": link.get("probability"),
        "region": link.get("decision", "non-link"),
        "decided": decided.verdict(found.position) if decided else None,
        "entities": [entity[a], entity[b]],
        "same_entity": entity[a] == entity[b],
    }


def chain_rule(model: Model, pattern: np.ndarray) -> tuple[float, np.ndarray]:
    """Return the weight before any field, and [side, field]: the log probability of its level given the earlier ones.

    Each side takes its fields parents first. Striking the later fields from its tables then leaves the exact
    probability of the earlier ones under the whole mixture.
    """
    structure = model.structure
    weights = model.weights
    is_told = np.zeros(structure.cells)
    mix = weights.mix * (np.array(structure.classes) != NOT_COMPARED)

    def weight() -> float:
        told = weights._replace(
            p=weights.p ** is_told[:, None],
            log_scale=weights.log_scale * is_told,
            mix=mix,
        )
        return float(mixture_kernel.classify(told, pattern)[0][0])

    terms = np.zeros(structure.order.shape)
    start = before = weight()
    for side, sign in ((MATCH, 1), (NON_MATCH, -1)):
        for f in structure.order[side]:
            structure.table(is_told, side, f)[:] = 1
            after = weight()
            terms[side, f] = sign * (after - before)
            before = after
    return start, terms


def _link(finished: Finished, a: Record, b: Record) -> dict[str, Any]:
    ids = [a[1], b[1]]
    links = finished.rows("links.parquet", pc.field("record_id_a").isin(ids) & pc.field("record_id_b").isin(ids))
    return next((link for link in links.to_pylist() if set(ends_of(link)) == {a, b}), {})
