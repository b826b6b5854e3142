"""The file in which decisions are kept: where it is, and how it grows. Lines that a person wrote are never changed."""

import csv
import io
import os
import stat
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace

from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.core.sheets import as_text
from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.core.study import Source
from linkcount.pipeline.decisions.pairs import COLUMNS, DETAILS, Decision, read_decisions
from linkcount.pipeline.folders.lock import Lock, locked
from linkcount.pipeline.folders.run_folder import POINTER
from linkcount.pipeline.records.plan import find_columns
from linkcount.pipeline.records.readers import open_reader
from linkcount.pipeline.records.readers.files import find_files

NAME = "decisions.csv"
AUDIT_ANSWERS = "audit.csv"
AUDIT_SAMPLES = "audit-samples.json"
_HEADINGS = [*COLUMNS, *DETAILS]


@dataclass
class _Text:
    """A CSV file, cut where its table ends and any footnotes start."""

    table: str
    below: str
    columns: list[str]  # our name for each, or "" for one of the user's own
    separator: str = ","
    line_end: str = "\n"

    def line(self, decision: Decision) -> str:
        cells = decision.cells()
        text = io.StringIO()
        csv.writer(text, delimiter=self.separator).writerow(as_text(cells.get(name, "")) for name in self.columns)
        return text.getvalue().removesuffix("\r\n") + self.line_end


@dataclass(frozen=True)
class Ledger:
    folder: Folder
    name: str

    @staticmethod
    def at(path: str) -> "Ledger":
        folder, name = path.rsplit("/", 1) if "://" in path else os.path.split(os.path.realpath(path))
        return Ledger(Folder.at(folder), name)

    @staticmethod
    def beside(run: Folder, name: str = NAME) -> "Ledger":
        """Where a run's decisions go if its study names no file. Scheduled runs get pruned, so theirs share one."""
        above = Folder(run.url.rpartition("/")[0])
        try:
            return Ledger(above if above.exists(POINTER) else run, name)
        except PermissionError:  # a store may show a user their own folder only
            return Ledger(run, name)

    @property
    def url(self) -> str:
        return f"{self.folder.url}/{self.name}"

    @property
    def details(self) -> "Ledger":
        """The file that holds what this one has no column for."""
        return Ledger(self.folder, f"{os.path.splitext(self.name)[0]}.details.csv")

    def exists(self) -> bool:
        return self.folder.exists(self.name)

    def read(self) -> list[Decision]:
        return self.with_details(read_decisions(self.url)) if self.exists() else []

    def with_details(self, decisions: list[Decision]) -> list[Decision]:
        details = defaultdict(list)
        for one in read_decisions(self.details.url) if self.details.exists() else []:
            details[one.a, one.b, one.verdict].append(one)
        whole = []
        for one in reversed(decisions):  # rows on one pair correspond from the last, since both files grow at the end
            more = (details[one.a, one.b, one.verdict] or [one]).pop()
            filled = {name: getattr(one, name) or getattr(more, name) for name in ("note", "reviewer", "decided_at")}
            whole.append(replace(one, **filled, fingerprints=max(one.fingerprints, more.fingerprints, key=any)))
        return whole[::-1]

    def refuse_unwritable(self) -> None:
        if not self.name.lower().endswith(".csv") or (self.exists() and find_files(self.url)[0].url != self.url):
            raise InputError(f"Decisions cannot be added to {self.url}. Save it as one .csv file, and name that.")

    def add(self, choose: Callable[[list[Decision]], list[Decision]]) -> list[Decision]:
        """Add what `choose` returns when it is shown the file's decisions. No one else writes meanwhile."""
        with self.turn():
            now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
            added = [replace(one, decided_at=one.decided_at or now) for one in choose(self.read())]
            with self._editing() as text:
                text.table += "".join(map(text.line, added))
                lacking = set(DETAILS) - set(text.columns) - {"decided_at"}
                self.add_details([one for one in added if any(one.cells()[name] for name in lacking)])
        return added

    def add_details(self, decisions: list[Decision]) -> None:
        with self.details._editing(like=self) as text:
            text.table += "".join(map(text.line, decisions))

    def take_back(self, decision: Decision) -> bool:
        """Remove the last line that `add` wrote for a decision. Returns False if no such line is left as it was."""
        with self.turn():
            is_removed = self._remove(decision)
            if is_removed:
                self.details._remove(decision)
        return is_removed

    def _remove(self, decision: Decision) -> bool:
        with self._editing() as text:
            above, line, rest = text.table.rpartition(text.line_end + text.line(decision))
            if line:
                text.table = above + text.line_end + rest
        return bool(line)

    def turn(self) -> AbstractContextManager[Lock]:
        self.refuse_unwritable()
        return locked(self.folder, f".{self.name}.lock", f"Someone else is writing to {self.url}. Try again.")

    @contextmanager
    def _editing(self, like: "Ledger | None" = None) -> Iterator[_Text]:
        """Yield the file's text, and replace the file in one step if its table changes."""
        # Excel misreads accents in a CSV file that lacks a byte order mark.
        text, encoding = (
            self._text() if self.exists() else (_Text(f"\ufeff{','.join(_HEADINGS)}\n", "", _HEADINGS), "utf-8")
        )
        before = text.table
        yield text
        if text.table == before:
            return
        try:
            content = (text.table + text.below).encode(encoding, "surrogateescape")
        except UnicodeEncodeError:
            raise InputError(
                f"{self.url} is in {encoding}, which cannot hold the new rows. Save it as UTF-8."
            ) from None
        model = like or self
        mode = stat.S_IMODE(os.stat(model.url).st_mode) if self.folder.local and model.exists() else None
        with self.folder.create(self.name) as file:
            file.write(content)
        if mode is not None:  # a team's file stays the team's
            os.chmod(self.url, mode)

    def _text(self) -> tuple[_Text, str]:
        reader = open_reader(find_files(self.url)[0], Source(path=self.url), COLUMNS)
        encoding = str(reader.choices["encoding"])
        separator = str(reader.choices["separator"])
        ours = {heading: name for name, heading in find_columns(reader.header, _HEADINGS, self.url).items()}
        with self.folder.open(self.name) as file:
            lines = io.StringIO(file.read().decode(encoding, "surrogateescape"), newline="").readlines()
        parser = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        ends = [parser.line_num for row in parser if len(row) == len(reader.header) and sum(map(bool, row)) > 3]
        end = max(ends, default=len(lines))
        line_end = lines[0][len(lines[0].rstrip("\r\n")) :] or "\n"
        table = "".join(lines[:end])
        table += "" if table.endswith(("\r", "\n")) else line_end
        columns = [ours.get(heading, "") for heading in reader.header]
        return _Text(table, "".join(lines[end:]), columns, separator, line_end), encoding
