"""Estimates filed under a hash of their table and settings, so that only changed strata are computed again."""

import hashlib
import json
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np

from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.core.version import code_version
from linkcount.pipeline.population.estimators.result import Estimate, Options, Outcome
from linkcount.pipeline.population.estimators.table import Table

if TYPE_CHECKING:
    from linkcount.pipeline.core.storage import Folder

FILE = "estimates.json"


class Saved:
    def __init__(self, folders: Iterable["Folder"] = ()) -> None:
        self.outcomes: dict[str, Outcome] = {}
        self.wanted: set[str] = set()
        self.version = code_version()
        for folder in folders:
            with suppress(FileNotFoundError, ValueError, TypeError, KeyError, AttributeError):  # then compute afresh
                for key, entry in folder.read_json(FILE).items():
                    if not isinstance(entry, str):
                        upper = np.inf if entry["upper"] is None else entry["upper"]
                        entry = Estimate(**entry | {"shifts": np.array(entry["shifts"]), "upper": upper})
                    self.outcomes[key] = entry

    def key(self, table: Table, options: Options) -> str:
        digest = hashlib.sha256(repr((self.version, options, table.lists, table.deviations.shape)).encode())
        for array in (table.history, table.counts, table.deviations):
            digest.update(array.tobytes())
        self.wanted.add(digest.hexdigest())
        return digest.hexdigest()

    def write(self, folder: "Folder", *, only_wanted: bool) -> None:
        entries = {key: _plain(entry) for key, entry in self.outcomes.items() if key in self.wanted or not only_wanted}
        folder.write_text(FILE, json.dumps(entries, allow_nan=False))


def refuse_foreign(folder: "Folder") -> None:
    """Raise InputError if a user's own file has the name under which estimates are kept. Ours begins with a hash."""
    if folder.exists(FILE):
        with folder.open(FILE) as file:
            if not re.match(rb'\{(\}$|"[0-9a-f]{64}")', file.read(80)):
                raise InputError(f"{folder.url}/{FILE} is no cache of estimates. Move it, or choose another --cache.")


def _plain(outcome: Outcome) -> object:
    if isinstance(outcome, str):
        return outcome
    return vars(outcome) | {
        "shifts": outcome.shifts.tolist(),
        "upper": outcome.upper if outcome.upper < np.inf else None,
    }
