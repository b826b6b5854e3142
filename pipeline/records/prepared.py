"""What the prepare stage leaves for the later stages.

Each part is an Arrow file of one list's records, with the columns:

- `record_id`: text, as given.
- `uid`: uint64, a hash of the list's name and the record's id. Every tie and every sample follows it, so that
  the order of lists and rows cannot change a result.
- `person`, if the list has person numbers: uint64, a hash of the list's name and the number, or 0 for none.
- `field:NAME` for each compared field: normalised text, null where missing. Names and text are case-folded words
  without accents, one space apart. Codes have no spaces or punctuation. Dates are `YYYYMMDD`, with zeros for unknown
  parts. Numbers are plain decimals, with no exponent or needless zeros.
- `rule:NAME` for each other column that a rule of the study names: normalised as an identifier or a date.
- `stratum:NAME` for each of `Study.carried`: its label as text, in one spelling for all lists, null where missing.
- `people`: how many people the row stands for, as text, where its name says that they are several; else null.

Fields and strata are `dictionary<int32, string>` in one chunk. A dictionary holds each value that its part uses,
once, and no null. The parts of a list hold its records in the order of its files and rows.
"""

from typing import Any

from pydantic import BaseModel, Field

from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.core.study import Kind, Role, usual_role

PART_ROWS = 250_000  # at most

Record = tuple[str, str]  # a list, and an id in it


class Part(BaseModel):
    source: str
    file: str
    rows: int
    size: int  # bytes in memory


class FieldQuality(BaseModel):
    missing: int = 0  # records without a usable value, for whatever reason
    unknown: int = 0  # values that were a word for "unknown"
    impossible: int = 0  # values that were no date or number; of a date in three columns, only that part is lost
    partial: int = 0  # dates with an unknown part


class ListQuality(BaseModel):
    records: int
    blank_records: int = 0  # with no value in any compared field
    empty_rows: int = 0  # this and the next two are rows that are no records
    header_rows: int = 0
    total_rows: int = 0  # and footnotes
    fields: dict[str, FieldQuality]


class Prepared(BaseModel):
    records: dict[str, int]  # by list, in sorted order of their names
    fields: dict[str, Kind]  # the compared fields
    roles: dict[str, Role] = Field(  # of every compared field
        default_factory=lambda given: {name: usual_role(kind) for name, kind in given["fields"].items()}
    )
    parts: list[Part]
    aliases: dict[str, str] = {}  # fields of the study that became part of one date: {"dob_year": "dob:year"}
    quality: dict[str, ListQuality] = {}  # by list
    choices: dict[str, dict[str, Any]] = {}  # by list: the settings of `Source` that were worked out from its files
    files: dict[str, list[list[Any]]] = {}  # by list: the identity of each file that was read
    notes: list[str] = []  # what was changed to make the lists comparable

    @classmethod
    def read(cls, folder: Folder) -> "Prepared":
        return cls.model_validate(folder.read_json("prepared.json"))
