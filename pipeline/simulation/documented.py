"""A conflict as several organisations document it: with gaps, copying, nameless rows and unknown perpetrators."""

import json
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet
import tomli_w

from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.core.odds import probability
from linkcount.pipeline.simulation.conflict import DISTRICTS_IN_REGION, VILLAGES_IN_DISTRICT, Conflict
from linkcount.pipeline.simulation.draw import Columns

LISTS = ("church", "press", "prosecutor", "commission", "morgue")
PERPETRATORS = np.array(["State", "Militia", "Rebels"], object)
FIELDS = {field: Conflict.fields[field] for field in Conflict.usual_fields} | {"perpetrator": "category"}
# How some organisations head their workbooks, and what they call the perpetrators.
_HEADINGS = {
    "church": {"name": "Victim", "death_date": "Date of death", "perpetrator": "Responsible"},
    "prosecutor": {"name": "FULL NAME", "death_date": "DATE", "perpetrator": "ARMED GROUP"},
}
_LABELS = {"prosecutor": {"State": "SECURITY FORCES", "Militia": "PARAMILITARY", "Rebels": "GUERRILLA"}}


def write_conflict(
    out: str | Path, *, people: int = 5_000, lists: int = 4, seed: int = 0, noise: float = 0.7, workbooks: bool = False
) -> Path:
    """Write the lists, `truth.parquet`, `people.parquet` and `population.json` to `out`.

    Each list's rate varies by year, region and perpetrator, and some people are easier to find than others. The church
    covers only some regions, the press copies some of its records, and the prosecutor starts late. Every list has
    nameless rows and blank perpetrators, the morgue names no perpetrator, and the church has rows for several people.
    The seed decides how much of each there is.

    Returns the path of a study for Parquet files. With `workbooks` the lists are Excel files with their own headings
    and labels, no study is written, and the folder is returned.
    """
    if not 3 <= lists <= len(LISTS) or people < 100 or min(seed, noise) < 0:
        raise InputError(f"give 3 to {len(LISTS)} lists, at least 100 people, and a seed and noise of 0 or more")
    rng = np.random.default_rng(seed)
    conflict = Conflict(rng, people)
    year = conflict.day.astype("datetime64[D]").astype("datetime64[Y]").astype(int) + 1970
    region = conflict.village // (VILLAGES_IN_DISTRICT * DISTRICTS_IN_REGION)
    strength = rng.gamma(4, size=(len(conflict.regions), len(PERPETRATORS)))
    perpetrator = (strength[region] / rng.exponential(size=(people, len(PERPETRATORS)))[conflict.event]).argmax(axis=1)
    caught = _catch(rng, lists, year - year.min(), region, perpetrator)

    tables: dict[str, Columns] = {}
    for name, on_list in zip(LISTS, caught, strict=False):
        who = np.repeat(np.arange(people), on_list * (1 + (rng.random(people) < 0.02)))
        tables[name] = _record(rng, conflict, who, perpetrator, noise, names_perpetrators=name != "morgue")
    church = tables["church"]
    is_copied = (rng.random(len(church["entity"])) < rng.uniform(0.2, 0.5)) & ~caught[1][church["entity"]]
    tables["press"] = {
        column: np.concatenate([own, church[column][is_copied]]) for column, own in tables["press"].items()
    }
    tables["church"] = _with_collective_rows(rng, church)

    out = Path(out)
    out.mkdir(parents=True, exist_ok=True)
    facts = {"year": year, "region": conflict.regions[region], "perpetrator": PERPETRATORS[perpetrator]}
    pyarrow.parquet.write_table(pa.table({"entity": np.arange(people)} | facts), out / "people.parquet")
    (out / "population.json").write_text(json.dumps({"population": people}) + "\n", "utf-8")
    _write_lists(rng, out, tables, workbooks)
    if workbooks:
        return out
    sources: dict[str, dict] = {name: {"path": f"{name}.parquet", "id": "rec_id"} for name in tables}
    study = {"lists": sources, "fields": FIELDS, "population": {"by": ["death_date:year", "region", "perpetrator"]}}
    (out / "study.toml").write_text(tomli_w.dumps(study), "utf-8")
    return out / "study.toml"


def _catch(
    rng: np.random.Generator, lists: int, year: np.ndarray, region: np.ndarray, perpetrator: np.ndarray
) -> np.ndarray:
    """bool[lists, people]"""

    def effects(level: np.ndarray, spread: float, columns: int = lists) -> np.ndarray:
        return rng.normal(0, spread, (level.max() + 1, columns))[level]

    log_odds = rng.uniform(-1.0, -0.3, lists) + effects(year, 0.2) + effects(region, 0.25) + effects(perpetrator, 0.3)
    log_odds += effects(region, 0.2, 1) + rng.normal(0, rng.uniform(0, 0.7), (len(year), 1))
    caught = (rng.random(log_odds.shape) < probability(log_odds)).T
    regions = region.max() + 1
    caught[0] &= np.isin(region, rng.permutation(regions)[: round(regions * rng.uniform(0.5, 0.8))])
    caught[2] &= year >= np.quantile(year, rng.uniform(0.2, 0.5))
    return caught


def _record(
    rng: np.random.Generator,
    conflict: Conflict,
    who: np.ndarray,
    perpetrator: np.ndarray,
    noise: float,
    *,
    names_perpetrators: bool,
) -> Columns:
    rows = conflict.record(rng, who, noise)
    rows["name"][rng.random(len(who)) < rng.uniform(0.02, 0.15)] = "NN"
    is_wrong = rng.random(len(who)) < 0.02 * noise
    rows["perpetrator"] = PERPETRATORS[
        np.where(is_wrong, rng.integers(len(PERPETRATORS), size=len(who)), perpetrator[who])
    ]
    rows["perpetrator"][rng.random(len(who)) < (rng.uniform(0.2, 0.7) if names_perpetrators else 1)] = None
    return {field: rows[field] for field in FIELDS} | {"entity": who}


def _with_collective_rows(rng: np.random.Generator, rows: Columns) -> Columns:
    """Each has the date and place of some record, and no entity."""
    like = rng.choice(len(rows["entity"]), len(rows["entity"]) // 30)
    added = {column: values[like] for column, values in rows.items()}
    added["name"] = np.array([f"{size} villagers" for size in rng.integers(2, 12, len(like))], object)
    added["age"][:] = added["sex"][:] = None
    added["entity"][:] = -1
    return {column: np.concatenate([values, added[column]]) for column, values in rows.items()}


def _write_lists(rng: np.random.Generator, out: Path, tables: dict[str, Columns], workbooks: bool) -> None:
    truth = []
    for name, rows in tables.items():
        order = rng.permutation(len(rows["entity"]))
        ids = pa.array(1 + np.arange(len(order))).cast(pa.string())
        table = pa.table({"rec_id": ids} | {field: pa.array(rows[field][order], pa.string()) for field in FIELDS})
        if workbooks:
            _write_workbook(out / f"{name}.xlsx", name, table)
        else:
            pyarrow.parquet.write_table(table, out / f"{name}.parquet")
        entity = rows["entity"][order]
        truth.append(
            pa.table({"source": pa.repeat(name, len(ids)), "rec_id": ids, "entity": entity}).filter(entity >= 0)
        )
    pyarrow.parquet.write_table(pa.concat_tables(truth), out / "truth.parquet")


def _write_workbook(path: Path, name: str, table: pa.Table) -> None:
    import xlsxwriter

    labels: dict[str | None, str] = {None: "Unknown", **_LABELS.get(name, {})}  # type: ignore[dict-item]
    with xlsxwriter.Workbook(path) as workbook:
        sheet = workbook.add_worksheet()
        sheet.write(0, 0, f"Deaths documented by the {name}")
        sheet.write_row(2, 0, [_HEADINGS.get(name, {}).get(column, column) for column in table.column_names])
        for number, row in enumerate(table.to_pylist(), 3):
            row["perpetrator"] = labels.get(row["perpetrator"], row["perpetrator"])
            sheet.write_row(number, 0, list(row.values()))
