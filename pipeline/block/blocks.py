"""What the block stage leaves: the rules with their prices, and each prepared part as packed rows with their keys."""

from pydantic import BaseModel

from pipeline.block.routes import Route
from pipeline.block.rules import Rule
from pipeline.storage import Folder


class Blocks(BaseModel):
    rules: list[Rule]
    routes: list[Route]
    pairs: list[list[int]]  # [rule][bucket of its route]
    skipped_records: list[int]  # by rule: those in blocks over the cap
    starts: list[int]  # the position of each part's first record among all records, then their number
    size: int  # bytes of packed rows

    @property
    def parts(self) -> int:
        return len(self.starts) - 1

    @classmethod
    def read(cls, folder: Folder) -> "Blocks":
        return cls.model_validate(folder.read_json("blocks.json"))


def rows_file(part: int) -> str:
    """An Arrow file with the columns `row`, `keyN` for each rule and `bucketN` for each route."""
    return f"rows/{part}.arrow"
