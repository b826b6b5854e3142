"""The block stage: settle the rules, pack the records with their keys, and price every rule exactly."""

from functools import cache, partial
from itertools import accumulate
from typing import Any

import numpy as np

from linkcount.pipeline.blocking.blocks import Blocks
from linkcount.pipeline.blocking.choose import choose_rules
from linkcount.pipeline.blocking.pack import Packer
from linkcount.pipeline.blocking.price import FREE, Price, pairs_in
from linkcount.pipeline.blocking.routes import plan_routes
from linkcount.pipeline.comparison.encode import Column, read_columns, read_frequencies
from linkcount.pipeline.comparison.rules import Rule, key_maker, parse, spell
from linkcount.pipeline.comparison.scheme import Scheme
from linkcount.pipeline.core import shuffle
from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.core.sheets import write_csv
from linkcount.pipeline.core.study import Study
from linkcount.pipeline.core.work import Work
from linkcount.pipeline.model.pilot import Pilot
from linkcount.pipeline.records.prepared import Prepared
from linkcount.pipeline.register.blocking import earlier_rules

_RUINOUS_PER_RECORD = 2000
_RUINOUS_AT_LEAST = 10**9
_KEYS_FILE = "costliest_keys.csv"
_ROW_BYTES_PER_FIELD = 14  # a generous guess, made before any row is packed


def inputs(study: Study) -> Any:
    return study.blocking.model_dump()


def run(work: Work) -> None:
    prepared = Prepared.read(work.stages["prepare"])
    settings = work.study.blocking
    pilot = Pilot.read(work.stages["pilot"])
    scheme = pilot.model.structure.scheme
    sample = read_columns(
        work.stages["pilot"].read_table("sample.arrow"), scheme, read_frequencies(work.stages["pilot"], scheme)
    )
    keys = key_maker(sample)
    if given := settings.rules or earlier_rules(work, prepared):
        rules = parse(given, scheme, prepared.aliases)
    else:
        rules = choose_rules(pilot.model, pilot.counts, keys, settings.pairs_per_record, work.seed)
    starts = [0, *accumulate(part.rows for part in prepared.parts)]
    buckets = shuffle.count_buckets(starts[-1] * _ROW_BYTES_PER_FIELD * len(scheme.fields), work)
    routes = plan_routes(rules, keys, buckets)
    packer = Packer(work.stages, work.folder, work.scratch, scheme, rules, routes, starts, buckets)
    sizes = work.map(packer.pack, enumerate(prepared.parts), "pack")
    by_bucket = work.map(partial(packer.price, settings.max_block_pairs), range(buckets), "price")
    by_rule = list(zip(*by_bucket, strict=True))
    prices = [sum(of_rule, FREE) for of_rule in by_rule]
    costliest = _costliest_keys(rules, prices, sample, scheme)
    _refuse_ruinous(work, rules, prices, scheme, costliest)
    write_csv(work.folder, f"publish/{_KEYS_FILE}", costliest)
    if senders := [str(bucket) for bucket, found in enumerate(by_bucket) if sum(found, FREE).skipped_blocks]:
        work.map(partial(packer.skip, senders), range(len(prepared.parts)), "skip blocks")
    blocks = Blocks(
        rules=rules,
        routes=routes,
        pairs=[[price.pairs for price in of_rule] for of_rule in by_rule],
        skipped_records=[price.skipped_records for price in prices],
        starts=starts,
        size=sum(sizes),
    )
    work.folder.write_json("blocks.json", blocks.model_dump())
    _summarise(work, rules, prices, scheme)


def _costliest_keys(rules: list[Rule], prices: list[Price], sample: list[Column], scheme: Scheme) -> list[list[Any]]:
    """Each rule's largest blocks, with the key of each that the sample holds: only the parts that the rule takes."""
    rows: list[list[Any]] = [["rule", "records", "pairs", "values"]]
    keys = key_maker(sample)
    parts = cache(lambda f, part: sample[f].parts(part))
    for rule, price in zip(rules, prices, strict=True):
        sampled = keys(rule)
        for records, key in price.costliest:
            holders = np.flatnonzero(sampled == key)[:1]
            values = [parts(f, part)[sample[f].index[holder]].as_py() for holder in holders for f, part in rule]
            rows.append([" + ".join(spell(rule, scheme)), records, pairs_in(records), " + ".join(values)])
    return rows


def _refuse_ruinous(
    work: Work, rules: list[Rule], prices: list[Price], scheme: Scheme, costliest: list[list[Any]]
) -> None:
    limit = work.study.blocking.max_pairs or max(_RUINOUS_PER_RECORD * sum(scheme.records), _RUINOUS_AT_LEAST)
    for rule, price in zip(rules, prices, strict=True):
        if price.pairs > limit:
            write_csv(work.folder, _KEYS_FILE, costliest)
            raise InputError(
                f"The blocking rule {spell(rule, scheme)} would compare {price.pairs:,} pairs; the limit is "
                f"{limit:,}. Its costliest keys are in {work.folder.url}/{_KEYS_FILE}. Add a field to the rule, skip "
                "its largest blocks with `max_block_pairs`, or allow it with `max_pairs`, both under [blocking]."
            )


def _summarise(work: Work, rules: list[Rule], prices: list[Price], scheme: Scheme) -> None:
    described = []
    for rule, price in zip(rules, prices, strict=True):
        described.append({"rule": spell(rule, scheme), "pairs": price.pairs, "skipped_pairs": price.skipped_pairs})
        if price.skipped_blocks:
            work.warnings.append(
                f"The rule {spell(rule, scheme)} skipped {price.skipped_blocks:,} block(s) of "
                f"{price.skipped_pairs:,} pairs, over `max_block_pairs`; see {_KEYS_FILE}. "
                "Their matches count as missed unless another rule offers them."
            )
    work.folder.write_json("summary.json", {"blocking": {"chosen": not work.study.blocking.rules, "rules": described}})
    work.folder.write_json("study.json", {"blocking": {"rules": [rule["rule"] for rule in described]}})
