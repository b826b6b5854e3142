"""The pilot stage: levels, frequencies, a sample of all pairs, and a first model."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pipeline.block.rules import Rule
from pipeline.compare.counts import Counts
from pipeline.compare.encode import Column, pack_rows, without_placeholders, write_frequencies
from pipeline.compare.scheme import Scheme
from pipeline.fit import em
from pipeline.fit.model import Model
from pipeline.fit.sight import Visible
from pipeline.fit.stand_in import stand_in
from pipeline.fit.starts import first_model
from pipeline.pilot.frequencies import learn_levels
from pipeline.pilot.pairs import sample_pairs
from pipeline.pilot.placeholders import find_placeholders
from pipeline.pilot.sample import draw_sample
from pipeline.prepare.prepared import Prepared
from pipeline.storage import Folder
from pipeline.study import Study
from pipeline.work import Work

_ROWS, _ROUNDS, _RESTRUCTURE_AT = 15_000, 11, (1, 6)
_LEAST_OF_GUESS = 0.1


@dataclass(frozen=True)
class Pilot:
    model: Model
    counts: Counts
    well_sampled: list[Rule]

    @staticmethod
    def read(folder: Folder) -> "Pilot":
        well_sampled = [tuple((f, part) for f, part in rule) for rule in folder.read_json("well_sampled.json")]
        return Pilot(Model.read(folder), Counts.from_table(folder.read_table("counts.arrow")), well_sampled)


def inputs(study: Study) -> Any:
    return [study.linkage.levels, {name: source.duplicates for name, source in study.lists.items()}]


def run(work: Work) -> None:
    prepared = Prepared.read(work.stages["prepare"])
    sample, total = draw_sample(work, prepared), sum(prepared.records.values())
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
    scheme = Scheme(
        lists=list(prepared.records),
        records=list(prepared.records.values()),
        duplicates=[work.study.lists[name].duplicates for name in prepared.records],
        comparisons=[comparison for comparison, _ in learnt],
    )
    frequencies, source = [known for _, known in learnt], np.array(sample["source"])
    model = first_model(scheme)
    pairs = sample_pairs(pack_rows(columns, source, scheme, frequencies), columns, source, model, work.map)
    visible = Visible(pairs.well_sampled, pairs.well_sampled)
    fitted = em.fit(
        model, stand_in(pairs.counts, model, _ROWS, work.seed), visible, work.seed, _ROUNDS, _RESTRUCTURE_AT
    ).model
    # A sample can miss every match of two lists, so the first guess keeps some say.
    model = replace(fitted, pairs=np.maximum(fitted.pairs, _LEAST_OF_GUESS * model.pairs))
    model.write(work.folder)
    write_frequencies(work.folder, frequencies)
    work.folder.write_table("sample.arrow", sample)
    work.folder.write_table("counts.arrow", pairs.counts.to_table())
    work.folder.write_json("well_sampled.json", pairs.well_sampled)
