"""The pilot stage: levels, frequencies, frequent people, a sample of all pairs, and a first model."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from linkcount.pipeline.blocking.anchors import Anchors, resembles_an_anchor
from linkcount.pipeline.blocking.followers import is_set_aside, write_followers
from linkcount.pipeline.blocking.pair_sample import sample_pairs
from linkcount.pipeline.comparison.column import Column
from linkcount.pipeline.comparison.encode import Frequencies, pack_rows, without_placeholders, write_frequencies
from linkcount.pipeline.comparison.frequencies import learn_levels, with_generations
from linkcount.pipeline.comparison.frequent_people import find_frequent
from linkcount.pipeline.comparison.placeholders import find_placeholders
from linkcount.pipeline.comparison.scheme import Scheme
from linkcount.pipeline.comparison.unknown_names import with_unknown_names
from linkcount.pipeline.comparison.variants import find_variants
from linkcount.pipeline.core.study import Study
from linkcount.pipeline.core.work import Work
from linkcount.pipeline.model.initial import first_model
from linkcount.pipeline.model.pilot import fit_pilot
from linkcount.pipeline.model.topics import personal_field
from linkcount.pipeline.records.prepared import Prepared
from linkcount.pipeline.records.sample import LeftOut, draw_sample


class _Learnt(NamedTuple):
    scheme: Scheme
    frequencies: list[Frequencies]
    columns: list[Column]  # of the sample, without its placeholders


def inputs(study: Study) -> Any:
    return [study.linkage.levels, {name: source.duplicates for name, source in study.lists.items()}]


def run(work: Work) -> None:
    prepared = Prepared.read(work.stages["prepare"])
    sample = draw_sample(work, prepared)
    learnt = _learn_scheme(work, prepared, sample, prepared.records)
    if anchors := _find_anchors(work, prepared, sample, learnt):
        set_aside = write_followers(work, prepared.parts, anchors)
        sample = draw_sample(work, prepared, LeftOut(set_aside, partial(is_set_aside, work.folder)))
        records = {name: size - set_aside[name] for name, size in prepared.records.items()}
        learnt = _learn_scheme(work, prepared, sample, records)
    scheme, frequencies, columns = learnt
    for name, known in zip(scheme.fields, frequencies, strict=True):
        if found := len(known.placeholders.always):
            work.warnings.append(
                f"{found} value(s) of {name!r} are held by so many records that they must stand for "
                '"unknown". They are treated as missing.'
            )
    source = np.array(sample["source"])
    model = first_model(scheme)
    pairs = sample_pairs(pack_rows(columns, source, scheme, frequencies), columns, source, model, work.map)
    fit_pilot(model, pairs.counts, pairs.well_sampled, work.seed).write(work.folder)
    write_frequencies(work.folder, frequencies)
    work.folder.write_table("sample.arrow", sample)


def _learn_scheme(work: Work, prepared: Prepared, sample: pa.Table, records: dict[str, int]) -> _Learnt:
    """The sample stands for so many `records` of each list."""
    total = sum(records.values())
    columns = _columns(sample, prepared)
    placeholders = with_unknown_names(columns, find_placeholders(columns, total / max(len(sample), 1)))
    columns = without_placeholders(columns, placeholders)
    as_winkler = work.study.linkage.levels == "winkler"
    variants = partial(find_variants, columns)
    learnt = [
        learn_levels(name, kind, columns[f], placeholders[f], len(sample) == total, as_winkler, variants(f))
        for f, (name, kind) in enumerate(prepared.fields.items())
    ]
    comparisons = [one.model_copy(update={"role": prepared.roles[one.field]}) for one, _ in learnt]
    scheme = Scheme(
        lists=list(records),
        records=list(records.values()),
        duplicates=[work.study.lists[name].duplicates for name in records],
        comparisons=with_generations(comparisons, columns),
    )
    return _Learnt(scheme, [known for _, known in learnt], columns)


def _columns(table: pa.Table, prepared: Prepared) -> list[Column]:
    return [Column.of(table, name, kind) for name, kind in prepared.fields.items()]


def _find_anchors(work: Work, prepared: Prepared, sample: pa.Table, learnt: _Learnt) -> Anchors | None:
    """One typical record for each person who has very many, with a model to weigh other records against them."""
    scheme = learnt.scheme
    source = sample["source"].to_numpy()
    scale = np.divide(scheme.records, np.maximum(np.bincount(source, minlength=len(scheme.lists)), 1))
    has_placeholders = any(len(known.placeholders.always) for known in learnt.frequencies)
    columns = _columns(sample, prepared) if has_placeholders else learnt.columns
    placeholders = [known.placeholders for known in learnt.frequencies]
    rows, records = find_frequent(columns, scheme, personal_field(scheme), source, scale, placeholders)
    if not len(rows):
        return None
    table = sample.take(rows).append_column("records", pa.array(records))

    # Their own records would make these people's values look common, so frequencies are learnt from everyone else.
    is_other = ~resembles_an_anchor(columns, _columns(table, prepared), scheme)
    is_other[rows] = True
    others = np.ceil(np.bincount(source, is_other, len(scale)) * scale).astype(int)
    learnt = _learn_scheme(
        work, prepared, sample.filter(is_other), dict(zip(scheme.lists, others.tolist(), strict=True))
    )
    return Anchors(table, first_model(learnt.scheme), learnt.frequencies).distinct()
