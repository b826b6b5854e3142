"""A finished run, as a notebook wants it: the estimate, frames and figures."""

from dataclasses import dataclass, fields
from functools import cached_property
from html import escape
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from linkcount.options import Place
from linkcount.outcome import describe
from linkcount.pipeline.core.errors import InputError, only_safe_errors
from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.core.study import suggestion
from linkcount.pipeline.folders.run_folder import read_summary
from linkcount.pipeline.population.draws import FILE as DRAWS
from linkcount.pipeline.results.export.merge import Merger
from linkcount.pipeline.results.export.records import distinct_names, open_records
from linkcount.pipeline.results.report.figures import Figure, all_figures
from linkcount.pipeline.results.report.overlaps import Overlaps, read_table

_MODEL_KEYS = ("model", "weight", "bic", "estimate", "lower", "upper")


@dataclass(frozen=True)
class Population:
    estimate: float
    lower: float
    upper: float | None  # None where the table sets no limit
    level: float
    seen: float  # corrected for linkage error
    model: str
    weak: bool
    assumption: str


class Result:
    """Reads a run's folder, which may be a URL. Each frame is loaded whole, when it is asked for."""

    def __init__(self, run: Place) -> None:
        self.folder = Folder.at(run)
        self.summary: dict[str, Any] = read_summary(self.folder)

    @property
    def population(self) -> Population | None:
        """None if there is no estimate; `warnings` says why."""
        found = self.summary["population"]
        return Population(**{field.name: found[field.name] for field in fields(Population)}) if found else None

    @property
    def warnings(self) -> list[str]:
        return self.summary["warnings"]

    @cached_property
    def figures(self) -> dict[str, Figure]:
        """The report's figures, by name."""
        return all_figures(self.summary, Overlaps.of(self._table(), list(self.summary["records"])))

    def entities(self) -> pd.DataFrame:
        """Each record's `source`, `record_id` and `entity_id`."""
        return self._parquet("entities.parquet")

    def links(self) -> pd.DataFrame:
        """The pairs at or above the review region, with the weight and each field's level of agreement."""
        return self._parquet("links.parquet")

    def table(self) -> pd.DataFrame:
        """The capture table, as linked."""
        return self._table().to_pandas()

    @only_safe_errors()
    def records(self, source: str) -> pd.DataFrame:
        """One list's rows in their order, as text, after their `entity_id` and `record_id`."""
        if source not in (lists := self.summary["records"]):
            raise InputError(f"The run has no list {source!r}.{suggestion(source, lists)}")
        with open_records(self._unchanged()) as records:
            return pa.concat_tables(block.with_ids() for block in records.blocks(source)).to_pandas()

    @only_safe_errors()
    def merged(self) -> pd.DataFrame:
        """One row for each entity."""
        with open_records(self._unchanged()) as records:
            merger = Merger(records)
            for source in self.summary["records"]:
                for block in records.blocks(source):
                    merger.add(block)
            return pa.concat_tables(merger.tables()).to_pandas()

    def strata(self) -> pd.DataFrame:
        """Each stratum's estimate, or the reason that it has none."""
        strata = (self.summary["population"] or {}).get("strata", ())
        return self._by_stratum([(one, one) for one in strata], "seen", "estimate", "lower", "upper", "weak", "reason")

    def draws(self) -> pd.DataFrame:
        """The joint draws: `draw`, a column for each column of strata, and `population`."""
        if DRAWS not in self.summary["files"]:
            raise InputError("The run has no draws: it gives no population with an upper limit, or is an older one.")
        return self._parquet(DRAWS)

    def models(self) -> pd.DataFrame:
        """The plausible models of each stratum, or of the whole. Empty for an estimator that has only one."""
        population = self.summary["population"] or {}
        if "models" in population:
            return pd.DataFrame(population["models"]).reindex(columns=_MODEL_KEYS)
        rows = [(one, model) for one in population.get("strata", ()) for model in one.get("models", ())]
        return self._by_stratum(rows, *_MODEL_KEYS)

    def weights(self) -> pd.DataFrame:
        """Each field's levels of agreement, with `m`, `u` and the `weight` in bits."""
        by_field = self.summary["fit"]["fields"]
        return pd.DataFrame([{"field": field} | level for field, levels in by_field.items() for level in levels])

    def __repr__(self) -> str:
        return "\n".join([describe(self.summary, self.folder.url), *(f"Warning:     {one}" for one in self.warnings)])

    def _repr_html_(self) -> str:
        with self._unchanged().open("report.html") as file:
            page = escape(file.read().decode())
        return f'<iframe title="Report" sandbox="allow-downloads" width="100%" height="640" srcdoc="{page}"></iframe>'

    def _unchanged(self) -> Folder:
        """A notebook often runs again into one folder, and must not get new frames beside an old estimate."""
        if read_summary(self.folder)["stages"] != self.summary["stages"]:
            raise InputError(f"{self.folder.url} has been run again since it was opened. Make a new Result of it.")
        return self.folder

    def _parquet(self, name: str) -> pd.DataFrame:
        store, path = self._unchanged().locate(name)
        return pq.read_table(path, filesystem=store).to_pandas()

    def _table(self) -> pa.Table:
        return read_table(self._unchanged(), list(self.summary["records"]))

    def _by_stratum(self, rows: list[tuple[dict[str, Any], dict[str, Any]]], *keys: str) -> pd.DataFrame:
        by = (self.summary["population"] or {}).get("by", [])
        cells = [[*stratum.get("stratum", {}).values(), *map(row.get, keys)] for stratum, row in rows]
        return pd.DataFrame(cells, columns=[*distinct_names([*keys, *by])[len(keys) :], *keys])
