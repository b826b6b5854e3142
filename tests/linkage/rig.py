"""Run the stages in one process, or the kernel alone, on records that a test writes out."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import date, timedelta
from importlib import import_module
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from linkcount.pipeline.blocking.scan import scan_blocks
from linkcount.pipeline.comparison.encode import Column, Frequencies, Placeholders, pack_rows
from linkcount.pipeline.comparison.levels import by_frequency
from linkcount.pipeline.comparison.rules import key_maker
from linkcount.pipeline.comparison.scheme import Scheme
from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.core.study import Study, load_study, make_study
from linkcount.pipeline.core.work import Work
from linkcount.pipeline.model.initial import first_model
from linkcount.pipeline.results.evaluate.scores import score
from linkcount.pipeline.runner.stages import STAGES, merged
from linkcount.pipeline.simulation.draw import name_table
from linkcount.pipeline.simulation.lists import write_lists

PERSON = {"given": "given_name", "family": "family_name", "born": "date"}
NO_COMMON_VALUES = Frequencies(
    *[np.zeros(1, np.uint64), np.zeros(1, int)] * 2, np.zeros(0), Placeholders(*np.zeros((2, 0), np.uint64))
)


@dataclass
class Run:
    study: Study
    out: Path
    cluster: dict = field(default_factory=dict)  # settings of `Work`
    stages: dict = field(default_factory=dict)
    summary: dict = field(default_factory=dict)
    warnings: list = field(default_factory=list)

    def until(self, last="estimate"):
        for name in list(STAGES)[len(self.stages) : list(STAGES).index(last) + 1]:
            folder, scratch = Folder.at(self.out / name), Folder.at(self.out / "scratch" / name)
            reported = self.summary | {"warnings": list(self.warnings)}
            work = Work(self.study, folder, scratch, dict(self.stages), summary=reported, **self.cluster)
            import_module(STAGES[name]).run(work)
            self.stages[name] = folder
            self.warnings += work.warnings
            if folder.exists("summary.json"):
                self.summary = merged(self.summary, folder.read_json("summary.json"))
        return self

    def entities(self):
        """From (list, id) to entity."""
        rows = pq.read_table(self.out / "resolve/publish/entities.parquet").to_pydict()
        return dict(zip(zip(rows["source"], rows["record_id"], strict=True), rows["entity_id"], strict=True))

    def groups(self):
        """The entities of several records, each as a sorted tuple such as ("a0", "b3")."""
        members = defaultdict(list)
        for record, entity in self.entities().items():
            members[entity].append("".join(record))
        return {tuple(sorted(group)) for group in members.values() if len(group) > 1}

    def links(self):
        return pq.read_table(self.out / "resolve/publish/links.parquet")

    def scores(self, truth):
        """`truth` maps (list, id) to a person."""
        entities = self.entities()
        sides = [entities[record] for record in truth], list(truth.values())
        return score(*(np.unique(side, return_inverse=True)[1] for side in sides))

    def has_warned(self, words):
        return any(words in warning for warning in self.warnings)


def study_of(folder, lists, fields=PERSON, clean=(), **sections):
    """`lists` gives each list's rows, whose ids are their places. The lists in `clean` are free of duplicates."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, rows in lists.items():
        columns = {column: pa.array([row[f] for row in rows], pa.string()) for f, column in enumerate(fields)}
        ids = pa.array(map(str, range(len(rows))), pa.string())
        pq.write_table(pa.table({"id": ids, **columns}), folder / f"{name}.parquet")
    sources = {name: {"path": f"{name}.parquet", "id": "id", "duplicates": name not in clean} for name in lists}
    return make_study({"lists": sources, "fields": fields, **sections}, str(folder))


def link(folder, lists, fields=PERSON, clean=(), **sections):
    return Run(study_of(folder, lists, fields, clean, **sections), folder / "run").until()


def generated(folder, kind="households", **settings):
    """A made-up population's study, and its truth."""
    return load_study(write_lists(folder, kind, **settings)), read_truth(folder)


def shaped(folder, shape):
    """Likewise, for a `Shape`."""
    return load_study(shape.write(folder)), read_truth(folder)


def read_truth(folder):
    rows = pq.read_table(folder / "truth.parquet").to_pydict()
    return dict(zip(zip(rows["source"], rows["rec_id"], strict=True), rows["entity"], strict=True))


def rewrite(study, change):
    for source in study.lists.values():
        pq.write_table(change(pq.read_table(source.path)), source.path)


def strangers(count, seed=0):
    """Rows of `PERSON`, no two of which have a value in common."""
    random = np.random.default_rng(seed)
    given, family = (random.choice(name_table(table)[0], count, replace=False) for table in ("female", "surnames"))
    born = [str(date(1930, 1, 1) + timedelta(int(day))) for day in random.choice(27_000, count, replace=False)]
    return list(zip(given, family, born, strict=True))


def plain_scheme(kinds, records, describe=None):
    """Each field has one level for each outcome, as no value is commoner than another."""
    describe = describe or (lambda name, kind: by_frequency(name, kind, np.ones(1), np.full(1, 0.01)))
    return Scheme(
        lists=[f"list{number}" for number in range(len(records))],
        records=records,
        duplicates=[True] * len(records),
        comparisons=[describe(f"field{f}", kind) for f, kind in enumerate(kinds)],
    )


class Packed:
    """Rows of normalised values, ready for the fused kernel."""

    def __init__(self, kinds, rows, source=None, describe=None):
        source = np.zeros(len(rows), int) if source is None else source
        self.scheme = plain_scheme(kinds, np.bincount(source).tolist(), describe)
        values = {f"field:{f}": pa.array([row[f] for row in rows], pa.string()) for f in range(len(kinds))}
        self.columns = [Column.of(pa.table(values), str(f), kind) for f, kind in enumerate(kinds)]
        self.rows = pack_rows(self.columns, source, self.scheme, [NO_COMMON_VALUES] * len(kinds))
        self.model, self.keys = first_model(self.scheme), key_maker(self.columns)

    def scan(self, keys, keep_above=-np.inf, **shape):
        return scan_blocks(self.rows, keys, self.scheme, self.model, keep_above, **shape)


def levels_of(kinds, pairs, describe=None):
    """[pair][field]: the level that the fused kernel gives to each pair of rows."""
    packed = Packed(kinds, [row for pair in pairs for row in pair], describe=describe)
    found = packed.scan([1 + np.arange(2 * len(pairs), dtype=np.uint64) // np.uint64(2)])
    assert len(found.kept) == len(pairs)
    patterns = found.kept_patterns[np.argsort(found.kept[:, 0])].tolist()
    return [[c.levels[pattern[1 + f]] for f, c in enumerate(packed.scheme.comparisons)] for pattern in patterns]
