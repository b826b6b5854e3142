"""A finished run, opened to look at some of its pairs."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds

from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.core.study import Study, load_study
from linkcount.pipeline.folders.run_folder import stage_folders
from linkcount.pipeline.records.prepared import Record


@dataclass(frozen=True)
class Finished:
    folder: Folder
    stages: dict[str, Folder]
    study: Study

    @staticmethod
    def at(run: str | os.PathLike[str]) -> "Finished":
        folder = Folder.at(run)
        if folder.local:  # a schedule may move its link `latest` while a review lasts
            folder = Folder.at(os.path.realpath(folder.url))
        return Finished(folder, stage_folders(folder), load_study(f"{folder.url}/study.toml"))

    def rows(self, output: str, where: pc.Expression) -> pa.Table:
        return _open(self.folder, output).to_table(filter=where)

    def batches(self, output: str, where: pc.Expression) -> Iterator[pa.Table]:
        batches = _open(self.folder, output).to_batches(filter=where, batch_readahead=2, fragment_readahead=1)
        return (pa.table(batch) for batch in batches if len(batch))

    def entities(self, records: Iterable[Record]) -> dict[Record, str]:
        return entities_in(self.folder, records)

    def members(self, entity_ids: Iterable[str] | pa.Array) -> pa.Table:
        """The rows of `entities.parquet` for some entities."""
        return self.rows("entities.parquet", pc.field("entity_id").isin(pa.array(entity_ids, pa.string())))


def _open(run: Folder, output: str) -> ds.Dataset:
    files, path = run.locate(output)
    return ds.dataset(path, filesystem=files)


def entities_in(run: Folder, records: Iterable[Record]) -> dict[Record, str]:
    """The entity of each of these records, and of any that has the same id on another list."""
    ids = pa.array([record_id for _, record_id in records], pa.string())
    rows = _open(run, "entities.parquet").to_table(filter=pc.field("record_id").isin(ids)).to_pylist()
    return {(row["source"], row["record_id"]): row["entity_id"] for row in rows}


def ends_of(link: dict[str, str]) -> tuple[Record, Record]:
    return (link["source_a"], link["record_id_a"]), (link["source_b"], link["record_id_b"])
