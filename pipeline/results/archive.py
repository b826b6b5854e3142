"""The tables behind a run's population figures, as a run or its archive holds them, and the writing of an archive."""

import tomllib
from dataclasses import asdict, dataclass, fields, replace
from typing import Any

import numpy as np

from linkcount.pipeline.checks.check import withheld
from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.core.sheets import write_csv
from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.core.version import versions
from linkcount.pipeline.core.work import map_here
from linkcount.pipeline.folders.run_folder import read_summary, stage_folders
from linkcount.pipeline.population.estimators.result import NotEstimable, Options
from linkcount.pipeline.population.estimators.table import membership
from linkcount.pipeline.population.figures import Estimated, completed, estimate_population
from linkcount.pipeline.population.saved import Saved
from linkcount.pipeline.population.strata import FEWEST_NAMED, Label, Strata, read_strata, write_strata

ABOUT = "archive.json"
FILES = ["README.txt", "counts.csv", "tables.json", "tables.npz", ABOUT]
_README = f"""\
This folder repeats the population figures of one linkcount run, with their linkage error. It holds no record.

    linkcount estimate FOLDER       the total and each stratum
    linkcount breakdown FOLDER      margins, shares, rates, comparisons and trends
    linkcount sensitivity FOLDER    each list left out, and each family of model

{ABOUT} has the settings, the figures to expect, the error rates of the linkage, and the software versions.
tables.json and tables.npz hold the counts that the commands read, and counts.csv shows them to a reader.
A label that fewer than {FEWEST_NAMED} people share is replaced by "(withheld N)".
counts.csv shows a count under {FEWEST_NAMED} as "<{FEWEST_NAMED}". tables.npz has it in full, as the estimate needs it.
"""


@dataclass(frozen=True)
class Stored:
    strata: Strata
    settings: dict[str, Any]  # those of `Options` that it was estimated with
    refusal: str | None  # why it may give no estimate
    saved: list[Folder]  # where its strata's estimates are filed

    @staticmethod
    def read(folder: Folder) -> "Stored":
        """From the folder of a run, or from an archive."""
        if folder.exists(ABOUT):
            return Stored(read_strata(folder), folder.read_json(ABOUT)["settings"], None, [])
        summary = read_summary(folder)
        stages = stage_folders(folder)
        with folder.open("study.toml") as file:
            settings = tomllib.load(file).get("population", {}) | {"seed": summary.get("seed", 0)}
        settings = {field.name: settings[field.name] for field in fields(Options) if field.name in settings}
        return Stored(read_strata(stages["tabulate"]), settings, withheld(summary), [stages["estimate"]])

    def estimated(self, **settings: Any) -> Estimated:
        """As the run did, but for these settings. Raises InputError if there is no estimate."""
        options = Options(**self.settings | {key: value for key, value in settings.items() if value is not None})
        try:
            if self.refusal:
                raise NotEstimable(self.refusal)
            return estimate_population(self.strata, options, map_here, Saved(self.saved), lambda _: None)
        except NotEstimable as reason:
            raise InputError(f"The run gives no population. {reason}") from None


def guarded(run: Folder) -> tuple[Strata, dict[str, Any]]:
    """The run's tables without their rare labels, and the content of `archive.json`."""
    summary = read_summary(run)
    stored = Stored.read(run)
    strata = stored.strata
    if not strata.complete:
        strata = completed(strata, Options(**stored.settings))[0].rare_last()
    strata = replace(strata, labels=_withheld_labels(strata))
    counting = summary.get("counting", {})
    return strata, {
        "versions": versions(),
        "settings": asdict(Options(**stored.settings)),
        "population": replace(stored, strata=strata).estimated().figures,
        "records": summary["records"],
        "linkage": {key: summary["linkage"][key] for key in ("false_match_rate", "missed_match_rate", "assumption")},
        "checks": {check["name"]: check["passed"] for check in summary.get("checks", [])},
        "counting": {key: counting[key] for key in ("left_out", "copies", "labels") if key in counting},
    }


def _withheld_labels(strata: Strata) -> list[Label]:
    """Each rare label gets a number of its own, so that the strata stay as they are."""
    numbers: dict[Label, int] = {}

    def shown(label: Label, nameable: Label, column: int) -> str | None:
        if nameable[column] == label[column]:
            return label[column]
        return f"(withheld {numbers.setdefault(label[: column + 1], len(numbers) + 1)})"

    pairs = zip(strata.labels, strata.nameable(), strict=True)
    return [tuple(shown(label, nameable, column) for column in range(len(label))) for label, nameable in pairs]


def write_archive(out: Folder, strata: Strata, about: dict[str, Any]) -> None:
    write_strata(out, strata)
    people = strata.versions[0].round().astype(int)
    marks = membership(strata.history, len(strata.lists)).tolist()
    rows = [
        [
            *marks[cell],
            *strata.labels[strata.stratum[cell]],
            people[cell] if people[cell] >= FEWEST_NAMED else f"<{FEWEST_NAMED}",
        ]
        for cell in np.lexsort((strata.history, strata.stratum))
        if people[cell] > 0
    ]
    write_csv(out, "counts.csv", [[*strata.lists, *strata.columns, "people"], *rows])
    out.write_text("README.txt", _README)
    out.write_json(ABOUT, about)
