"""The file in which decisions are kept: where it is, and how it grows."""

import os
import stat
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.core.progress import say
from linkcount.pipeline.core.sheets import write_csv
from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.core.study import Source, Study
from linkcount.pipeline.decisions.pairs import COLUMNS, UNSURE, Decision, People, pair_cells, read_decisions
from linkcount.pipeline.folders.lock import locked
from linkcount.pipeline.folders.run_folder import POINTER
from linkcount.pipeline.records.plan import find_columns
from linkcount.pipeline.records.readers import open_reader
from linkcount.pipeline.records.readers.files import find_files
from linkcount.pipeline.records.text_table import read_text_table

NAME = "decisions.csv"
_HEADINGS = [*COLUMNS, "note", "decided_at"]


@dataclass(frozen=True)
class Ledger:
    folder: Folder
    name: str

    @staticmethod
    def at(path: str) -> "Ledger":
        folder, _, name = (path if "://" in path else os.path.realpath(path)).rpartition("/")
        return Ledger(Folder(folder), name)

    @staticmethod
    def beside(run: Folder) -> "Ledger":
        """Where a run's decisions go if its study names no file. Scheduled runs get pruned, so theirs share one."""
        above = Folder(run.url.rpartition("/")[0])
        try:
            return Ledger(above if above.exists(POINTER) else run, NAME)
        except PermissionError:  # a store may show a user their own folder only
            return Ledger(run, NAME)

    @property
    def url(self) -> str:
        return f"{self.folder.url}/{self.name}"

    def exists(self) -> bool:
        return self.folder.exists(self.name)

    def read(self) -> list[Decision]:
        return read_decisions(self.url) if self.exists() else []

    def refuse_unwritable(self) -> None:
        if not self.name.lower().endswith(".csv") or (self.exists() and find_files(self.url)[0].url != self.url):
            raise InputError(f"Decisions cannot be added to {self.url}. Save it as one .csv file, and name that.")

    def add(self, choose: Callable[[list[Decision]], list[Decision]]) -> list[Decision]:
        """Add what `choose` returns when it is shown the file's decisions. No one else writes meanwhile."""
        with self._rows() as rows:
            added = choose(self.read())
            now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
            for decision in added:
                cells = [*pair_cells(decision.a, decision.b), decision.verdict, decision.note, now]
                rows.append(dict(zip(_HEADINGS, cells, strict=True)))
        return added

    def take_back(self, decision: Decision) -> None:
        """Remove the last row that `add` wrote for this decision."""
        wanted = [*pair_cells(decision.a, decision.b), decision.verdict]
        with self._rows() as rows:
            for at in [at for at, row in enumerate(rows) if [row[name] for name in COLUMNS] == wanted][-1:]:
                del rows[at]

    @contextmanager
    def _rows(self) -> Iterator[list[dict[str, str]]]:
        """Yield every row with all its columns, the user's own too, and replace the file in one step if they change."""
        self.refuse_unwritable()
        with locked(self.folder, f".{self.name}.lock", f"Someone else is writing to {self.url}. Try again."):
            headings = _HEADINGS
            before = []
            mode = None
            if self.exists():
                given = open_reader(find_files(self.url)[0], Source(path=self.url), COLUMNS).columns
                ours = {heading: name for name, heading in find_columns(given, _HEADINGS, self.url).items()}
                table = read_text_table(self.url, given).rename_columns([ours.get(one, one) for one in given])
                headings = list(dict.fromkeys([*table.column_names, *_HEADINGS]))
                before = table.to_pylist()
                mode = stat.S_IMODE(os.stat(self.url).st_mode) if self.folder.local else None
            rows = list(before)
            yield rows
            if rows != before:
                lines = ([_guarded(name, row.get(name, "")) for name in headings] for row in rows)
                write_csv(self.folder, self.name, [marked_as_utf8(headings), *lines])
                if mode is not None:  # a team's file stays the team's
                    os.chmod(self.url, mode)


def marked_as_utf8(headings: list[str]) -> list[str]:
    """Excel misreads accents in a CSV file that lacks a byte order mark."""
    return [f"\ufeff{headings[0]}", *headings[1:]]


def _guarded(heading: str, cell: str) -> str:
    """A typed id that looks like a formula gets the prefix, since the sheet's usual quote would change it."""
    prefix = {"source": "list:", "record_id": "id:"}.get(heading[:-2], "") if heading in COLUMNS else ""
    return prefix + cell if cell.startswith(("=", "@", "+", "-")) else cell


def with_decisions(study: Study, out: Folder, previous: Folder | None) -> Study:
    """The study with the decisions that were made on earlier runs, unless it names a file itself."""
    own = Ledger.beside(out)
    inherited = Ledger.beside(previous or out)
    if named := study.linkage.decisions:
        decisions = read_decisions(named)
        People(decisions).check(is_held_once=lambda _: False)  # a bad file must not wait for the comparisons
        held = {decision.pair for decision in decisions}
        for ledger in {own, inherited}:
            if unused := {decision.pair for decision in ledger.read() if decision.verdict != UNSURE} - held:
                say(
                    f"warning: {len(unused):,} decision(s) in {ledger.url} are not used, as the study names another "
                    "file. Add them to it with `linkcount review RUN --import FILE`."
                )
        return study
    if inherited != own and inherited.exists():  # a copy, so that deleting the earlier run loses nothing

        def newer(held: list[Decision]) -> list[Decision]:
            settled = {decision.pair for decision in held if decision.verdict != UNSURE}
            known = {(decision.pair, decision.verdict) for decision in held}
            return [one for one in inherited.read() if one.pair not in settled and (one.pair, one.verdict) not in known]

        own.add(newer)
    if not own.exists():
        return study
    say(f"Using {len(own.read()):,} decision(s) from {own.url}")
    return study.model_copy(update={"linkage": study.linkage.model_copy(update={"decisions": own.url})})
