"""Small files of one list, read as one, so that they share a task and its parts."""

from collections.abc import Collection, Iterator
from itertools import chain

from linkcount.pipeline.records.readers.base import Reader, Rows, Span, gathered


class Several(Reader):
    """Its rows do not say which file they came from, so after a refusal the files are read again one by one."""

    def __init__(self, readers: list[Reader]) -> None:
        first = readers[0]
        self.readers = readers
        self.file = first.file
        self.header = first.header
        self.typed = first.typed
        self.printed = first.printed
        self.epoch_1904 = first.epoch_1904
        self.choices = {
            setting: value if all(reader.choices[setting] == value for reader in readers) else None
            for setting, value in first.choices.items()
        }

    def rows(self, span: Span, wanted: list[str], size: int, as_hex: Collection[str] = ()) -> Iterator[Rows]:
        return gathered(chain.from_iterable(one.rows(span, wanted, size, as_hex) for one in self.readers), size)
