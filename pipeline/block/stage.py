"""The block stage: settle the rules, pack the records with their keys, and price every rule exactly."""

from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np
import pyarrow as pa

from pipeline import shuffle
from pipeline.block.blocks import Blocks, rows_file
from pipeline.block.choose import choose_rules
from pipeline.block.price import COSTLIEST, Price, bucket_of, pairs_in
from pipeline.block.routes import Route, plan_routes
from pipeline.block.rules import Rule, key_maker, parse, spell
from pipeline.compare.encode import Column, pack_rows, read_columns, read_frequencies
from pipeline.compare.scheme import Scheme
from pipeline.errors import InputError
from pipeline.pilot.stage import Pilot
from pipeline.prepare.prepared import Part, Prepared
from pipeline.sheets import write_csv
from pipeline.storage import Folder
from pipeline.study import Study
from pipeline.work import Work

_RUINOUS_PER_RECORD, _RUINOUS_AT_LEAST = 2000, 10**9
_KEYS_FILE = "costliest_keys.csv"
_ROW_BYTES_PER_FIELD = 14  # a generous guess, made before any row is packed


def inputs(study: Study) -> Any:
    return study.blocking.model_dump()


def run(work: Work) -> None:
    prepared, settings = Prepared.read(work.stages["prepare"]), work.study.blocking
    pilot = Pilot.read(work.stages["pilot"])
    scheme = pilot.model.structure.scheme
    sample = read_columns(
        work.stages["pilot"].read_table("sample.arrow"), scheme, read_frequencies(work.stages["pilot"])
    )
    if settings.rules:
        rules = parse(settings.rules, scheme, prepared.aliases)
    else:
        rules = choose_rules(pilot.model, pilot.counts, key_maker(sample), settings.pairs_per_record, work.seed)
    records = sum(scheme.records)
    buckets = shuffle.count_buckets(records * _ROW_BYTES_PER_FIELD * len(scheme.fields), work)
    routes = plan_routes(rules, key_maker(sample), buckets)
    pack = partial(_pack_part, work.stages, work.folder, work.scratch, scheme, rules, routes, buckets)
    sizes = work.map(pack, list(enumerate(prepared.parts)), "pack")
    count = partial(_price_bucket, work.scratch, len(prepared.parts), len(rules), buckets, settings.max_block_pairs)
    prices = list(zip(*work.map(count, range(buckets), "price"), strict=True))
    costliest = _costliest_keys(rules, prices, sample, scheme)
    _refuse_ruinous(work, rules, prices, scheme, costliest)
    write_csv(work.folder, f"publish/{_KEYS_FILE}", costliest)
    skipped = {f"key{r}": np.concatenate([price.skipped for price in by_bucket]) for r, by_bucket in enumerate(prices)}
    work.folder.write_arrays("skipped.npz", skipped)
    blocks = Blocks(
        rules=rules,
        routes=routes,
        pairs=[[price.pairs for price in by_bucket] for by_bucket in prices],
        skipped_records=[sum(price.skipped_records for price in by_bucket) for by_bucket in prices],
        starts=[0, *accumulate(part.rows for part in prepared.parts)],
        size=sum(sizes),
    )
    work.folder.write_json("blocks.json", blocks.model_dump())
    _summarise(work, rules, prices, scheme)


def _pack_part(
    stages: dict[str, Folder],
    folder: Folder,
    scratch: Folder,
    scheme: Scheme,
    rules: list[Rule],
    routes: list[Route],
    buckets: int,
    item: tuple[int, Part],
) -> int:
    number, part = item
    frequencies = read_frequencies(stages["pilot"])
    columns = read_columns(stages["prepare"].read_table(part.file), scheme, frequencies)
    rows = pack_rows(columns, np.full(part.rows, scheme.lists.index(part.source)), scheme, frequencies)
    make_keys = key_maker(columns)
    keys = {f"key{r}": make_keys(rule) for r, rule in enumerate(rules)}
    routed = {f"bucket{n}": bucket_of(make_keys(route.terms), buckets) for n, route in enumerate(routes)}
    folder.write_table(rows_file(number), pa.table({"row": rows, **keys, **routed}))
    bucket = {r: routed[f"bucket{n}"] for n, route in enumerate(routes) for r in route.rules}
    batches = [
        batch
        for r, key in enumerate(keys.values())
        for batch in shuffle.split(pa.table({"key": key}), bucket[r], buckets)
    ]
    shuffle.send(scratch, number, batches[0].schema, batches)
    return rows.nbytes


def _price_bucket(scratch: Folder, parts: int, rules: int, buckets: int, cap: int | None, bucket: int) -> list[Price]:
    tables = shuffle.receive_many(scratch, parts, [rule * buckets + bucket for rule in range(rules)])
    return [Price.of(table["key"].to_numpy(), cap) for table in tables]


def _costliest_keys(
    rules: list[Rule], prices: list[tuple[Price, ...]], sample: list[Column], scheme: Scheme
) -> list[list[Any]]:
    """Each rule's largest blocks, with the values of one record of each that the sample holds."""
    rows: list[list[Any]] = [["rule", "records", "pairs", "values"]]
    keys = key_maker(sample)
    for rule, by_bucket in zip(rules, prices, strict=True):
        sampled = keys(rule)
        for records, key in sorted((top for price in by_bucket for top in price.costliest), reverse=True)[:COSTLIEST]:
            holders = np.flatnonzero(sampled == key)[:1]
            values = [sample[f].values[sample[f].index[holder]].as_py() for holder in holders for f, _ in rule]
            rows.append([" + ".join(spell(rule, scheme)), records, pairs_in(records), " + ".join(values)])
    return rows


def _refuse_ruinous(
    work: Work, rules: list[Rule], prices: list[tuple[Price, ...]], scheme: Scheme, costliest: list[list[Any]]
) -> None:
    limit = work.study.blocking.max_pairs or max(_RUINOUS_PER_RECORD * sum(scheme.records), _RUINOUS_AT_LEAST)
    for rule, by_bucket in zip(rules, prices, strict=True):
        if (pairs := sum(price.pairs for price in by_bucket)) > limit:
            write_csv(work.folder, _KEYS_FILE, costliest)
            raise InputError(
                f"The blocking rule {spell(rule, scheme)} would compare {pairs:,} pairs; the limit is {limit:,}. "
                f"Its costliest keys are in {work.folder.url}/{_KEYS_FILE}. Add a field to the rule, skip its largest "
                "blocks with `max_block_pairs`, or allow it with `max_pairs`, both under [blocking]."
            )


def _summarise(work: Work, rules: list[Rule], prices: list[tuple[Price, ...]], scheme: Scheme) -> None:
    described = []
    for rule, by_bucket in zip(rules, prices, strict=True):
        skipped = sum(price.skipped_pairs for price in by_bucket)
        described.append(
            {"rule": spell(rule, scheme), "pairs": sum(price.pairs for price in by_bucket), "skipped_pairs": skipped}
        )
        if skipped:
            work.warnings.append(
                f"The rule {spell(rule, scheme)} skipped {sum(len(price.skipped) for price in by_bucket):,} "
                f"block(s) of {skipped:,} pairs, over `max_block_pairs`; see {_KEYS_FILE}. "
                "Their matches count as missed unless another rule offers them."
            )
    work.folder.write_json("summary.json", {"blocking": {"chosen": not work.study.blocking.rules, "rules": described}})
    work.folder.write_json("study.json", {"blocking": {"rules": [rule["rule"] for rule in described]}})
