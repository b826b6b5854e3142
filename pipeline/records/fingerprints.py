"""Recognise a record by its values, whatever id it has in another extract of its list."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkcount.pipeline.core.hashing import mix
from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.core.study import CODE_KINDS
from linkcount.pipeline.records.cleaning import text
from linkcount.pipeline.records.prepared import Part, Prepared

# The log likelihood ratio at which a changed record is still the one that had its id.
AMONG_LASTING_IDS = np.log(1 / 10)
AMONG_FRESH_IDS = np.log(1000)
_CHANGED = 0.3  # the chance that a correction touches a field
_UNSHARED_KINDS = ("given_name", "name", "date", "identifier")  # of a person's own facts, those that relatives lack


def hashed_values(folder: Folder, prepared: Prepared, part: Part, fields: list[str]) -> np.ndarray:
    """Return [record, field]: a 32-bit hash of each cleaned value, and 0 where it is missing."""
    table = folder.read_table(part.file, [f"field:{field}" for field in fields])
    values = np.zeros((part.rows, len(fields)), np.uint32)
    for at, field in enumerate(fields):
        column = table[f"field:{field}"].combine_chunks()
        distinct = column.dictionary
        if prepared.fields[field] in CODE_KINDS:  # a spreadsheet drops leading zeros
            distinct = pc.ascii_ltrim(distinct, "0")
        hashes = text.hashes(distinct, "fingerprint").astype(np.uint32) | np.uint32(1)
        values[:, at] = np.append(hashes, 0)[column.indices.fill_null(len(distinct)).to_numpy()]
    return values


def record_ids(folder: Folder, part: Part) -> pa.Array:
    return folder.read_table(part.file, ["record_id"])["record_id"].combine_chunks()


def content_keys(values: np.ndarray) -> np.ndarray:
    """One hash of each row of values."""
    keys = np.zeros(len(values), np.uint64)
    for column in values.T:
        keys = mix(keys, column.astype(np.uint64))
    return keys


def is_unchanged(before: Prepared, now: Prepared, name: str) -> bool:
    """Whether two runs read a list from the same files, so that its rows correspond one to one."""
    return before.records.get(name) == now.records[name] and before.files.get(name, ()) == now.files.get(name)


@dataclass(frozen=True)
class Likeness:
    """Judges whether two rows of hashed values are one record of a list, before and after a correction."""

    chance: np.ndarray  # [field]: that two records of the list agree
    is_personal: np.ndarray  # [field]: a name, date or identifier of the person's own
    is_unshared: np.ndarray  # [field]: personal, and not shared with relatives
    records: int

    @staticmethod
    def of(folder: Folder, prepared: Prepared, name: str, fields: list[str]) -> "Likeness":
        chance = np.full(len(fields), 0.5)
        for part in [part for part in prepared.parts if part.source == name][:1]:
            for at, column in enumerate(hashed_values(folder, prepared, part, fields).T):
                counts = np.unique(column[column != 0], return_counts=True)[1]
                filled = counts.sum()
                chance[at] = (counts @ (counts - 1) + 1) / (filled * (filled - 1) + 2)
        is_own = np.array([prepared.roles[field] == "own" for field in fields], bool)
        kinds = [prepared.fields[field] for field in fields]
        is_unshared = is_own & np.isin(kinds, _UNSHARED_KINDS)
        is_personal = is_unshared | (is_own & np.isin(kinds, ["family_name"]))
        return Likeness(np.minimum(chance, 1 - _CHANGED), is_personal, is_unshared, prepared.records[name])

    def log_ratio(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """How much likelier the two rows are as one record than as two strangers."""
        agreeing = np.log((1 - _CHANGED) / self.chance)
        differing = np.log(_CHANGED / (1 - self.chance))
        return (np.where(a == b, agreeing, differing) * ((a != 0) & (b != 0))).sum(axis=-1)

    def are_relatives(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """Whether the rows differ in all that tells relatives apart, which one mistake cannot explain."""
        is_compared = (a != 0) & (b != 0) & self.is_unshared
        return (is_compared.sum(axis=-1) > 1) & ~(is_compared & (a == b)).any(axis=-1)

    def is_distinctive(self, values: np.ndarray) -> np.ndarray:
        """Whether the list is unlikely to hold a stranger with the same values."""
        return (values != 0) @ np.log(self.chance) < -np.log(10 * max(self.records, 1))
