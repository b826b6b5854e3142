"""Capture tables split by strata, with their versions under linkage error."""

from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np

from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.entities.invisible import INVISIBLE
from linkcount.pipeline.population.estimators.table import Table

Label = tuple[str | None, ...]


@dataclass(frozen=True)
class Strata:
    lists: tuple[str, ...]
    by: tuple[str, ...]
    labels: list[Label]
    stratum: np.ndarray  # int[cells]
    history: np.ndarray  # int[cells]
    # float[versions, cells]. One row if the links are taken as certain. Else: corrected for linkage error, as linked,
    # one row for each share in INVISIBLE, and then the draws of the corrected table.
    versions: np.ndarray

    @property
    def linked(self) -> bool:
        return len(self.versions) > 1

    def tables(self) -> list[list[Table]]:
        """For each stratum its table, followed by the uncorrected and the invisible-match versions if it has them."""
        plain = 2 + len(INVISIBLE)
        draws = self.versions[plain:]
        deviations = draws - draws.mean(axis=0) if len(draws) > 1 else draws[:0]
        order = np.argsort(self.stratum, kind="stable")
        return [
            [
                Table.of(self.lists, self.history[cells], counts[cells], None if version else deviations[:, cells])
                for version, counts in enumerate(self.versions[:plain])
            ]
            for cells in np.split(order, np.searchsorted(self.stratum[order], np.arange(1, len(self.labels))))
        ]

    def grouped(self, by: tuple[str, ...]) -> "Strata":
        """The same people, split by some of the columns only."""
        labels = [tuple(label[self.by.index(column)] for column in by) for label in self.labels]
        number = {label: i for i, label in enumerate(dict.fromkeys(labels))}
        stratum = np.array([number[label] for label in labels], dtype=np.int64)[self.stratum]
        return replace(self, by=by, labels=list(number), stratum=stratum)

    def blanks_shared_out(self) -> tuple["Strata", float]:
        """Share people with a blank label among the strata that they could belong to. Also returns their number.

        A label is blank only if every record lacks it, so such people are nearly all on one list. As a stratum of
        their own they would seem to be a sliver of a huge population, and could double the total. They are shared
        in proportion to the labelled people on the same lists.
        """
        whole = [i for i, label in enumerate(self.labels) if None not in label]
        homes: dict[Label, list[int]] = defaultdict(list)
        for blank in {tuple(value is None for value in label) for label in self.labels if None in label}:
            for i in whole:
                homes[tuple(None if hidden else v for v, hidden in zip(self.labels[i], blank, strict=True))].append(i)
        counts = np.maximum(self.versions[0], 0)
        cells_of: dict[int, list[int]] = defaultdict(list)
        for cell, stratum in enumerate(self.stratum.tolist()):
            cells_of[stratum].append(cell)
        kept = np.ones(len(self.labels), dtype=bool)
        parts = []
        for i, label in enumerate(self.labels):
            peers = np.array([cell for home in homes.get(label, []) for cell in cells_of[home] if counts[cell] > 0])
            kept[i] = not len(peers)
            for cell in cells_of[i] if len(peers) else []:
                alike = peers[self.history[peers] == self.history[cell]]
                alike = alike if len(alike) else peers
                shares = self.versions[:, [cell]] * counts[alike] / counts[alike].sum()
                parts.append((self.stratum[alike], np.full(len(alike), self.history[cell]), shares))
        stays = kept[self.stratum]
        parts.append((self.stratum[stays], self.history[stays], self.versions[:, stays]))
        strata, history, versions = (np.concatenate(part, axis=-1) for part in zip(*parts, strict=True))
        labels = [label for label, keep in zip(self.labels, kept, strict=True) if keep]
        shared = replace(self, labels=labels, stratum=(np.cumsum(kept) - 1)[strata], history=history, versions=versions)
        return shared, float(counts[~stays].sum())


def read_strata(tabulated: Folder) -> Strata:
    about = tabulated.read_json("tables.json")
    arrays = tabulated.read_arrays("tables.npz")
    return Strata(
        lists=tuple(about["lists"]),
        by=tuple(about["by"]),
        labels=[tuple(label) for label in about["strata"]],
        stratum=arrays["stratum"].astype(np.int64),
        history=arrays["history"].astype(np.int64),
        versions=np.vstack([arrays[name] for name in ("corrected", "observed", "invisible", "draws")]).astype(float),
    )
