import itertools
import pickle
from dataclasses import dataclass

import pyarrow as pa
import pytest

from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.core.study import Study, make_study
from linkcount.pipeline.core.work import Work
from linkcount.pipeline.records.inference import infer_study
from linkcount.pipeline.records.prepared import Prepared
from linkcount.pipeline.stages import prepare as preparation


@dataclass
class Outcome:
    work: Work
    prepared: Prepared
    labels: list[str]  # one for each task

    def column(self, name, source=None):
        parts = [part for part in self.prepared.parts if source in (None, part.source)]
        name = name if name in ("record_id", "uid") or ":" in name else f"field:{name}"
        return [
            value
            for part in parts
            for value in self.work.folder.read_table(part.file, [name])[0].cast("string").to_pylist()
        ]

    def records(self, source=None):
        names = ["record_id", *sorted(self.prepared.fields)]
        return list(zip(*(self.column(name, source) for name in names), strict=True))

    def quality(self, field, source="a"):
        return self.prepared.quality[source].fields[field]


@pytest.fixture
def prepare(tmp_path):
    """Run the stage with every task pickled and done twice, as after the loss of a worker."""
    numbers = itertools.count()

    def run(study, **options):
        labels = []

        def map_twice(task, items, label):
            jobs = [pickle.loads(pickle.dumps((task, item))) for item in items]
            labels.extend([label] * len(jobs))
            for one, item in jobs:
                one(item)
            return [pickle.loads(pickle.dumps(one(item))) for one, item in jobs]

        study = study if isinstance(study, Study) else make_study(study, str(tmp_path))
        folder = Folder(str(tmp_path / f"run{next(numbers)}"))
        work = Work(study, folder / "kept", folder / "scratch", {}, map_twice, **options)
        preparation.run(work)
        return Outcome(work, Prepared.read(work.folder), labels)

    return run


@pytest.fixture
def write(tmp_path):
    """Save text, bytes or columns under a name, and return the path."""

    def save(name, content, encoding="utf-8"):
        import pyarrow.csv

        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, dict):
            pyarrow.csv.write_csv(pa.table(content), path)
        else:
            path.write_bytes(content.encode(encoding) if isinstance(content, str) else content)
        return str(path)

    return save


@pytest.fixture
def clean(prepare, write):
    """Prepare one column `x` of the given kind."""

    def run(kind, values, task_bytes=2**30, **settings):
        path = write("a.csv", {"id": range(len(values)), "x": values, "other": ["k"] * len(values)})
        lists = {"a": {"path": path, "id": "id", "header_row": 1, **settings}}
        return prepare({"lists": lists, "fields": {"x": kind, "other": "code"}}, task_bytes=task_bytes)

    return run


@pytest.fixture
def infer(tmp_path):
    return lambda **frames: infer_study(frames, Folder(str(tmp_path / "inputs")))
