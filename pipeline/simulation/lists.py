"""Capture a made-up population on several lists, and write them with their study and their truth."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
import tomli_w

from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.folders.written import own_files
from linkcount.pipeline.simulation.conflict import Conflict
from linkcount.pipeline.simulation.households import Households, NoisyHouseholds
from linkcount.pipeline.simulation.sabotage import Sabotage

KINDS: dict[str, type[Households | Conflict]] = {
    "households": Households,
    "conflict": Conflict,
    "noisy": NoisyHouseholds,
}
Dependence = float | Mapping[tuple[int, int], float]


def write_lists(
    out: str | Path,
    kind: str = "households",
    *,
    records: int = 10_000,
    people: int | None = None,
    seed: int = 0,
    noise: float = 1.0,
    capture: int | Sequence[float] = 3,
    duplicates: float = 0.02,
    dependence: Dependence = 1.0,
    heterogeneity: float = 0.0,
    fields: Sequence[str] | None = None,
    sabotage: Sabotage | None = None,
    file_format: Literal["parquet", "csv"] = "parquet",
) -> Path:
    """Write the lists, `study.toml`, `truth.*` and `population.json` to `out`, and return the study's path.

    - `records`: about how many there are in all, unless `people` fixes the population instead.
    - `noise`: multiplies every error rate.
    - `capture`: the number of lists, or each list's chance of catching a typical person.
    - `duplicates`: the share of a list's people that it holds twice.
    - `dependence`: the odds ratio between the last two lists, or one for each pair of list numbers, from 0.
    - `heterogeneity`: the standard deviation of people's log odds of capture.
    - `fields`: those to keep. The choice changes nothing else, so a seed gives the same people with fewer fields.
    - `sabotage`: spoils one list past mending.
    """
    if kind not in KINDS:
        raise InputError(f"there is no population {kind!r}; choose from {', '.join(KINDS)}")
    model = KINDS[kind]
    fields = list(fields or model.usual_fields)
    if not set(fields) <= set(model.fields):
        raise InputError(f"the population {kind!r} has only the fields {', '.join(model.fields)}")
    rates = np.resize(list(model.lists.values()), max(capture, 0)) if isinstance(capture, int) else np.array(capture)
    if not (len(rates) and np.all((rates > 0) & (rates <= 1))):
        raise InputError("give at least one list, with capture rates above 0 and at most 1")
    if people is None:
        people = round(records / rates.sum() / (1 + duplicates))
    if people < 1 or min(seed, noise, heterogeneity) < 0 or not 0 <= duplicates <= 1:
        raise InputError("the size must be positive, duplicates from 0 to 1, and seed, noise and heterogeneity >= 0")

    birth, catching, *writing = np.random.default_rng(seed).spawn(2 + len(rates))
    population = model(birth, people)
    caught = catch(catching, people, rates, dependence, heterogeneity)
    sources = [*model.lists, *(f"list{number}" for number in range(4, len(rates) + 1))][: len(rates)]
    if sabotage and sabotage.source not in sources:
        raise InputError(f"sabotage needs a list from {', '.join(sources)}")
    out = Path(out)
    out.mkdir(parents=True, exist_ok=True)
    write = pyarrow.parquet.write_table if file_format == "parquet" else pyarrow.csv.write_csv
    names = [f"{name}.{file_format}" for name in (*sources, "truth")] + ["population.json", "study.toml"]
    study = {
        "lists": {source: {"path": f"{source}.{file_format}", "id": "rec_id"} for source in sources},
        "fields": {field: model.fields[field] for field in fields},
    }
    truth = []
    with own_files(Folder.at(out), "lists", names):
        for source, on_list, rng in zip(sources, caught, writing, strict=True):
            who = rng.permutation(np.repeat(np.arange(people), on_list * (1 + (rng.random(people) < duplicates))))
            rows = population.record(rng, who, noise)
            if sabotage and sabotage.source == source:
                sabotage.apply(rng, rows)
            ids = pa.array(1 + np.arange(len(who))).cast(pa.string())
            values = {field: pa.array(rows[field], pa.string()) for field in fields}
            write(pa.table({"rec_id": ids} | values), out / f"{source}.{file_format}")
            truth.append(pa.table({"source": pa.repeat(source, len(who)), "rec_id": ids, "entity": who}))
        write(pa.concat_tables(truth), out / f"truth.{file_format}")
        (out / "population.json").write_text(json.dumps({"population": people}) + "\n")
        (out / "study.toml").write_text(tomli_w.dumps(study))
    return out / "study.toml"


def catch(
    rng: np.random.Generator, people: int, rates: np.ndarray, dependence: Dependence, heterogeneity: float
) -> np.ndarray:
    """Return whether each list (row) holds each person (column)."""
    lists = len(rates)
    if not isinstance(dependence, Mapping):
        dependence = {(lists - 2, lists - 1): dependence} if lists > 1 else {}
    pull = np.zeros((lists, lists))
    for (one, other), ratio in dependence.items():
        if ratio <= 0 or one == other or not {one, other} <= set(range(lists)):
            raise InputError(f"dependence needs a positive odds ratio between two of the lists 0 to {lists - 1}")
        pull[max(one, other), min(one, other)] = np.log(ratio)
    visibility = heterogeneity * rng.standard_normal(people)
    caught = np.zeros((lists, people), bool)
    for number, rate in enumerate(rates):
        odds = rate * np.exp(visibility + pull[number] @ caught)
        caught[number] = rng.random(people) < odds / (odds + (1 - rate))
    return caught
