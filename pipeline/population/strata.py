"""Capture tables split by strata, with their versions under linkage error and other doubts."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from linkcount.pipeline.entities.invisible import INVISIBLE
from linkcount.pipeline.population.estimators.table import Table, membership

if TYPE_CHECKING:
    from linkcount.pipeline.core.storage import Folder

Label = tuple[str | None, ...]
Tilt = tuple[str, str, float]  # a column, a label, and the factor on its odds among the blanks
PLAIN = 2 + len(INVISIBLE)  # the versions that are no draws
RESAMPLES = 32
FEWEST_NAMED = 5  # labels that fewer people share could point to a person


@dataclass(frozen=True)
class Strata:
    """A sparse table. A cell is a stratum and a history; a stratum has a label for each of `by` and `covariates`."""

    lists: tuple[str, ...]
    by: tuple[str, ...]
    labels: list[Label]
    stratum: np.ndarray  # int[cells]
    history: np.ndarray  # int[cells]
    # float[versions, cells]. One row if the links are taken as certain. Else: corrected for linkage error, as linked,
    # one row for each share in INVISIBLE, and then the draws of the corrected table.
    versions: np.ndarray
    covariates: tuple[str, ...] = ()  # columns that the model uses, but that the results are not split by
    absent: tuple[int, ...] = ()  # by stratum, the lists that do not reach it, spelled like a history; or empty
    resampled: np.ndarray | None = None  # [RESAMPLES, cells]: deviations from imputing blanks and from sampled areas
    tilts: tuple[Tilt, ...] = ()
    tilted: np.ndarray | None = None  # [tilts, cells]: the table if the blanks are not random in that way
    copies: tuple[int, ...] = ()  # the pairs of lists of which one copies the other, spelled like histories
    suspect: int = 0  # the lists that may hold people from outside the population
    complete: bool = False  # blanks have been imputed and each list's reach is known, as in a run's own tables

    @property
    def linked(self) -> bool:
        return len(self.versions) > 1

    @property
    def columns(self) -> tuple[str, ...]:
        return self.by + self.covariates

    @property
    def reach(self) -> np.ndarray:
        """By stratum, the lists that reach it."""
        absent = np.array(self.absent or [0] * len(self.labels), np.int64)
        return (2 ** len(self.lists) - 1) & ~absent

    @property
    def as_linked(self) -> np.ndarray:
        return self.versions[int(self.linked)]

    @property
    def linkage_draws(self) -> int:
        return len(self.versions[PLAIN:])

    @cached_property
    def scenarios(self) -> np.ndarray:
        """The versions that get an estimate each: the plain ones, then the tilted ones."""
        return np.vstack([self.versions[:PLAIN], *(() if self.tilted is None else self.tilted)])

    @cached_property
    def deviations(self) -> np.ndarray:
        """[draws, cells]: linkage first, then resampling. Their sample variance is the sum of the two sources'."""
        sources = [rows for rows in (self.versions[PLAIN:], self.resampled) if rows is not None and len(rows) > 1]
        draws = sum(map(len, sources))
        scaled = [(rows - rows.mean(axis=0)) * np.sqrt((draws - 1) / (len(rows) - 1)) for rows in sources]
        return np.vstack([self.versions[:0], *scaled])

    def sums(self, rows: np.ndarray) -> np.ndarray:
        """Add up [..., cells] to [..., strata]."""
        return add_by(self.stratum, rows, len(self.labels))

    def listed(self) -> np.ndarray:
        """[lists, strata]: the people on each list."""
        return self.sums(membership(self.history, len(self.lists)).T * self.versions[0])

    def groups(self, columns: Sequence[str]) -> tuple[list[Label], np.ndarray]:
        """The distinct labels in these columns, and each stratum's place among them."""
        places = [self.columns.index(column) for column in columns]
        return numbered([tuple(label[place] for place in places) for label in self.labels])

    def tables(self) -> list[list[Table]]:
        """For each stratum, its table in each of the `scenarios`."""
        order = np.argsort(self.stratum, kind="stable")
        return [
            [
                Table.of(self.lists, self.history[cells], counts[cells], None if version else self.deviations[:, cells])
                for version, counts in enumerate(self.scenarios)
            ]
            for cells in np.split(order, np.searchsorted(self.stratum[order], np.arange(1, len(self.labels))))
        ]

    def take(self, cells: np.ndarray, share: np.ndarray | float = 1.0) -> "Strata":
        """Only these cells, or a share of each. A cell may be taken several times."""

        def of(rows: np.ndarray | None) -> Any:
            return None if rows is None else rows[:, cells] * share

        counts = {name: of(getattr(self, name)) for name in ("versions", "resampled", "tilted")}
        return replace(self, stratum=self.stratum[cells], history=self.history[cells], **counts)

    def with_resampled(self, deviations: np.ndarray) -> "Strata":
        """Add a further source of doubt, which is independent of the earlier ones."""
        return replace(self, resampled=deviations if self.resampled is None else self.resampled + deviations)

    def merged(self, columns: Sequence[str] | None = None) -> "Strata":
        """Keep only these columns, add up the cells that become one, and drop the strata that have no cell."""
        columns = self.columns if columns is None else columns
        by = tuple(column for column in self.by if column in columns)
        covariates = tuple(column for column in columns if column not in by)
        labels, group = self.groups(by + covariates)
        used, of_cell = np.unique(self.stratum, return_inverse=True)
        absent = self.absent or (0,) * len(self.labels)
        keys, number = numbered([(labels[group[stratum]], absent[stratum]) for stratum in used.tolist()])
        order = sorted(range(len(keys)), key=lambda at: label_order(keys[at][0]))
        keys = [keys[at] for at in order]
        number = np.argsort(order).astype(np.int64)[number]
        cells, cell = np.unique(number[of_cell] << len(self.lists) | self.history, return_inverse=True)

        def of(rows: np.ndarray | None) -> Any:
            return None if rows is None else add_by(cell, rows, len(cells))

        return replace(
            self,
            by=by,
            covariates=covariates,
            labels=[label for label, _ in keys],
            absent=tuple(lists for _, lists in keys) if self.absent else (),
            stratum=cells >> len(self.lists),
            history=cells & 2 ** len(self.lists) - 1,
            **{name: of(getattr(self, name)) for name in ("versions", "resampled", "tilted")},
        )

    def grouped(self, by: tuple[str, ...]) -> "Strata":
        """The same people, with results for only these columns. Where lists have gaps, the model keeps the others."""
        rest = tuple(column for column in self.columns if column not in by) if any(self.absent) else ()
        labels, group = self.groups(by + rest)
        return replace(self, by=by, covariates=rest, labels=[labels[at] for at in group]).merged()

    def with_lists(self, groups: list[list[int]]) -> "Strata":
        """Pool each group of lists into one list, and leave out the lists that are in no group."""

        def pooled(history: Any) -> np.ndarray:
            on = membership(np.array(history, np.int64), len(self.lists))
            return np.sum([on[:, group].any(axis=1) << bit for bit, group in enumerate(groups)], axis=0)

        everyone = 2 ** len(groups) - 1
        regrouped = replace(
            self,
            lists=tuple("|".join(self.lists[at] for at in group) for group in groups),
            history=pooled(self.history),
            absent=tuple((everyone & ~pooled(self.reach)).tolist()) if self.absent else (),
            copies=tuple(pair for pair in pooled(self.copies).tolist() if pair.bit_count() == 2),
            suspect=int(pooled([self.suspect])[0]),
        )
        return regrouped.take(np.flatnonzero(regrouped.history))

    def nameable(self) -> list[Label]:
        """The labels, each cut off at the first column where too few people share it."""
        seen = self.sums(self.versions[0])
        known = np.zeros(len(self.labels), int)
        for columns in range(1, len(self.columns) + 1):
            group = self.groups(self.columns[:columns])[1]
            known += (known == columns - 1) & (np.bincount(group, seen)[group].round() >= FEWEST_NAMED)
        return [label[:kept] + (None,) * (len(label) - kept) for label, kept in zip(self.labels, known, strict=True)]

    def rare_last(self) -> "Strata":
        """The strata in an order that says nothing of the labels that are not `nameable`."""
        keys = list(zip(map(label_order, self.nameable()), self.sums(self.versions[0]).tolist(), strict=True))
        marks = self.sums(self.versions[0] * self.history).tolist()
        order = sorted(range(len(keys)), key=lambda at: (keys[at], marks[at]))
        place = np.argsort(order)
        moved = replace(
            self,
            labels=[self.labels[at] for at in order],
            absent=tuple(self.absent[at] for at in order) if self.absent else (),
            stratum=place[self.stratum],
        )
        return moved.take(np.lexsort((moved.history, moved.stratum)))


def label_order(label: Label) -> list[tuple[bool, bool, str]]:
    """Numbers sort by their size, after the open band `<15` and before blanks."""
    padded = [re.sub(r"\d+", lambda digits: digits[0].zfill(20), value or "") for value in label]
    return [(not text, not text.startswith("<"), text) for text in padded]


def numbered(keys: Sequence[Any]) -> tuple[list[Any], np.ndarray]:
    """The distinct keys in order of appearance, and each key's place among them."""
    number = {key: place for place, key in enumerate(dict.fromkeys(keys))}
    return list(number), np.array([number[key] for key in keys], np.int64)


def add_by(group: np.ndarray, rows: np.ndarray, groups: int) -> np.ndarray:
    """Add up the last axis of `rows` by group."""
    sums = [np.bincount(group, row, groups) for row in rows.reshape(int(np.prod(rows.shape[:-1])), len(group))]
    return np.reshape(sums, (*rows.shape[:-1], groups))


def write_strata(folder: "Folder", strata: Strata) -> None:
    about = {name: getattr(strata, name) for name in ("lists", "by", "covariates", "absent", "copies", "tilts")}
    about |= {"strata": strata.labels, "suspect": strata.suspect, "complete": strata.complete}
    folder.write_json("tables.json", about)
    arrays = {
        "stratum": strata.stratum,
        "history": strata.history,
        "corrected": strata.versions[0],
        "observed": strata.versions[1],
        "invisible": strata.versions[2:PLAIN],
        "draws": strata.versions[PLAIN:],
        "resampled": strata.resampled,
        "tilted": strata.tilted,
    }
    folder.write_arrays("tables.npz", {name: array for name, array in arrays.items() if array is not None})


def read_strata(tabulated: "Folder") -> Strata:
    about = tabulated.read_json("tables.json")
    arrays = tabulated.read_arrays("tables.npz")
    return Strata(
        lists=tuple(about["lists"]),
        by=tuple(about["by"]),
        labels=[tuple(label) for label in about["strata"]],
        stratum=arrays["stratum"].astype(np.int64),
        history=arrays["history"].astype(np.int64),
        versions=np.vstack([arrays[name] for name in ("corrected", "observed", "invisible", "draws")]).astype(float),
        covariates=tuple(about.get("covariates", ())),
        absent=tuple(about.get("absent", ())),
        resampled=arrays.get("resampled"),
        tilts=tuple(tuple(tilt) for tilt in about.get("tilts", ())),
        tilted=arrays.get("tilted"),
        copies=tuple(about.get("copies", ())),
        suspect=about.get("suspect", 0),
        complete=about.get("complete", False),
    )
