"""The pilot stage: levels, frequencies, a sample of all pairs, and a first model."""

from typing import Any

import numpy as np

from linkcount.pipeline.blocking.pair_sample import sample_pairs
from linkcount.pipeline.comparison.encode import Column, pack_rows, without_placeholders, write_frequencies
from linkcount.pipeline.comparison.frequencies import learn_levels, with_generations
from linkcount.pipeline.comparison.placeholders import find_placeholders
from linkcount.pipeline.comparison.scheme import Scheme
from linkcount.pipeline.core.study import Study
from linkcount.pipeline.core.work import Work
from linkcount.pipeline.model.initial import first_model
from linkcount.pipeline.model.pilot import fit_pilot
from linkcount.pipeline.records.prepared import Prepared
from linkcount.pipeline.records.sample import draw_sample


def inputs(study: Study) -> Any:
    return [study.linkage.levels, {name: source.duplicates for name, source in study.lists.items()}]


def run(work: Work) -> None:
    prepared = Prepared.read(work.stages["prepare"])
    sample = draw_sample(work, prepared)
    total = sum(prepared.records.values())
    columns = [Column.of(sample, name, kind) for name, kind in prepared.fields.items()]
    placeholders = find_placeholders(columns, total / max(len(sample), 1))
    columns = without_placeholders(columns, placeholders)
    learnt = [
        learn_levels(name, kind, column, hashes, len(sample) == total, work.study.linkage.levels == "winkler")
        for (name, kind), column, hashes in zip(prepared.fields.items(), columns, placeholders, strict=True)
    ]
    for name, (hashes, _) in zip(prepared.fields, placeholders, strict=True):
        if len(hashes):
            work.warnings.append(
                f"{len(hashes)} value(s) of {name!r} are held by so many records that they must stand for "
                '"unknown". They are treated as missing.'
            )
    comparisons = [one.model_copy(update={"role": prepared.roles[one.field]}) for one, _ in learnt]
    scheme = Scheme(
        lists=list(prepared.records),
        records=list(prepared.records.values()),
        duplicates=[work.study.lists[name].duplicates for name in prepared.records],
        comparisons=with_generations(comparisons, columns),
    )
    frequencies = [known for _, known in learnt]
    source = np.array(sample["source"])
    model = first_model(scheme)
    pairs = sample_pairs(pack_rows(columns, source, scheme, frequencies), columns, source, model, work.map)
    fit_pilot(model, pairs.counts, pairs.well_sampled, work.seed).write(work.folder)
    write_frequencies(work.folder, frequencies)
    work.folder.write_table("sample.arrow", sample)
