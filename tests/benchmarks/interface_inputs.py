"""The inputs of interfaces.py, each made when it is first needed."""

import shutil
from functools import cached_property
from itertools import count

import numpy as np
import pandas as pd

from linkcount.api.run import run
from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.core.study import load_study
from linkcount.pipeline.core.work import Work
from linkcount.pipeline.folders.run_folder import read_summary, stage_folders
from linkcount.pipeline.simulation import draw
from linkcount.pipeline.simulation.lists import catch, write_lists
from linkcount.pipeline.stages import report as report

FORMATS = {
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "csv.gz": lambda frame, path: frame.to_csv(path, index=False),
    "parquet": lambda frame, path: frame.to_parquet(path),
    "jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    "xlsx": lambda frame, path: frame.to_excel(path, index=False),
}
SHAPES = ["10 lists", "100 and 1,000 strata", "30 fields", "long names"]


class Inputs:
    def __init__(self, folder, records, strata, seed):
        self.folder, self.records, self.strata, self.seed = folder, records, strata, seed
        self._numbers = count()
        folder.mkdir()

    def fresh(self, suffix=""):
        return str(self.folder / f"{next(self._numbers)}{suffix}")

    @cached_property
    def study(self):
        return write_lists(self.fresh(), records=self.records, seed=self.seed)

    @property
    def truth(self):
        return self.study.with_name("truth.parquet")

    @cached_property
    def finished(self):
        run(self.study, out := self.fresh(), prefect=False)
        return out

    def copy_of_run(self):
        return shutil.copytree(self.finished, self.fresh())

    def decisions(self):
        """A filled sheet, with one true pair for each twenty records."""
        truth = pd.read_parquet(self.truth).rename(columns={"rec_id": "record_id"})
        a, b = (truth[truth["source"] == name] for name in ("census", "health"))
        pairs = a.merge(b, on="entity", suffixes=("_a", "_b")).head(self.records // 20)
        pairs.assign(decision="same").to_csv(path := self.fresh(".csv"), index=False)
        return path

    @cached_property
    def frames(self):
        return {name: pd.read_parquet(source.path) for name, source in load_study(self.study).lists.items()}

    def files(self, form):
        paths = [self.folder / f"{name}.{form}" for name in self.frames]
        for frame, path in zip(self.frames.values(), paths, strict=True):
            if not path.exists():
                FORMATS[form](frame, path)
        return paths

    def report(self, finished):
        folder, out = Folder.at(finished), Folder.at(self.fresh())
        study = load_study(f"{finished}/study.toml")
        report.run(Work(study, out, out, stage_folders(folder), summary=read_summary(folder)))

    def table(self, lists, strata=None):
        """A capture table of as many people as there are records, and at least 300 a stratum."""
        random, people = np.random.default_rng(self.seed), max(self.records, 300 * (strata or 1))
        caught = catch(random, people, np.full(lists, 1 / lists), dependence=1.5, heterogeneity=0.3)
        frame = pd.DataFrame(caught.T.astype(int), columns=[f"list{number}" for number in range(lists)])
        if strata:
            frame["district"] = [f"district {number}" for number in random.integers(strata, size=people)]
        return frame[caught.any(axis=0)].value_counts().reset_index()

    def shaped(self, shape):
        path = write_lists(self.fresh(), records=self.records, seed=self.seed, capture=10 if shape == "10 lists" else 3)
        study, truth = load_study(path), pd.read_parquet(path.with_name("truth.parquet"))
        random, people = np.random.default_rng(self.seed), truth["entity"].max() + 1
        traits = {}  # for each person
        if "strata" in shape:
            traits["district"] = draw.text(random.integers(self.strata, size=people))
            study.population.by = ["district"]
        elif shape == "30 fields":
            for number, kind in zip(
                range(len(study.fields), 30), ["category", "code", "text", "number"] * 8, strict=False
            ):
                values = draw.text(draw.zipf(random, 5 if kind == "category" else 200, people))
                traits[f"extra{number}"] = draw.names(random, "surnames", people) if kind == "text" else values
                study.fields[f"extra{number}"] = kind
        elif shape == "long names":
            for field, table in (("first_name", "female"), ("last_name", "surnames")):
                traits[field] = np.sum([" " + draw.names(random, table, people) for _ in range(7)], axis=0)
        for name, source in study.lists.items():
            frame, who = pd.read_parquet(source.path), truth["entity"][truth["source"] == name].to_numpy()
            for field, values in traits.items():
                # A further field is another person's in one record of twenty; a long name goes on from the usual one.
                mistaken = (random.random(len(who)) < 0.05) * field.startswith("extra")
                written = pd.Series(values[np.where(mistaken, random.permutation(who), who)], dtype="str")
                frame[field] = frame[field] + written if field in frame else written
            frame.to_parquet(source.path)
        return study
