"""The compared pairs as they are stored: the counts of their patterns, and the plausible pairs themselves."""

from dataclasses import dataclass

import pyarrow as pa

from linkcount.pipeline.comparison.counts import Counts
from linkcount.pipeline.core.storage import Folder

_FILE = "compared.json"


@dataclass(frozen=True)
class Compared:
    folder: Folder
    partitions: int  # files of counts
    tasks: int  # files of pairs
    keep_above: float  # the log odds, under the model that chose, of the pairs that were kept

    def counts(self, partition: int) -> Counts:
        return Counts.from_table(self.folder.read_table(f"counts/{partition}.arrow"))

    def pairs(self, task: int) -> pa.Table:
        """The positions `a` and `b` of each kept pair's records, and its `pattern`."""
        return self.folder.read_table(f"pairs/{task}.arrow")

    def write(self) -> None:
        self.folder.write_json(_FILE, {key: value for key, value in vars(self).items() if key != "folder"})

    @staticmethod
    def read(*folders: Folder) -> "Compared":
        """From the first of the folders that holds a comparison."""
        folder = next(folder for folder in folders if folder.exists(_FILE))
        return Compared(folder, **folder.read_json(_FILE))
