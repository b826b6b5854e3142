"""What the prepare stage leaves for the later stages.

Each part is an Arrow file of one list's records, with the columns:

- `record_id`: text, as given.
- `uid`: uint64, a hash of the list's name and the record's id. Every tie and every sample follows it, so that
  the order of lists and rows cannot change a result.
- `field:NAME` for each compared field: normalised text, null where missing. Names and text are case-folded words
  without accents, one space apart. Codes have no spaces or punctuation. Dates are `YYYYMMDD`, with zeros for unknown
  parts. Numbers are plain decimals, with no exponent or needless zeros.
- `stratum:NAME` for each stratum: its label as text, null where missing.
"""

from pydantic import BaseModel

from pipeline.storage import Folder
from pipeline.study import Kind


class Part(BaseModel):
    source: str
    file: str
    rows: int
    size: int  # bytes in memory


class Prepared(BaseModel):
    records: dict[str, int]  # by list, in sorted order of their names
    fields: dict[str, Kind]  # the compared fields
    parts: list[Part]
    aliases: dict[str, str] = {}  # fields of the study that became part of one date: {"dob_year": "dob:year"}

    @classmethod
    def read(cls, folder: Folder) -> "Prepared":
        return cls.model_validate(folder.read_json("prepared.json"))
