"""The resolve stage.

Beside the published entities and links it leaves, for each bucket, `groups/N.arrow` (each record's `position`,
`source`, `entity` and strata, where an entity is the row of its first record) and `groups/N.npz` (see `Grouping`).
"""

from dataclasses import dataclass, replace
from functools import partial, reduce
from operator import add
from typing import Any

import numpy as np
import pyarrow as pa
from pydantic import BaseModel

from pipeline import shuffle
from pipeline.block.blocks import Blocks, rows_file
from pipeline.compare.counts import patterns_from_arrow
from pipeline.compare.outcomes import EQUAL
from pipeline.compare.stage import Compared
from pipeline.fit.describe import level_shares
from pipeline.fit.model import MATCH, NON_MATCH, Model
from pipeline.fit.regions import Regions
from pipeline.fit.stage import Fitted
from pipeline.fit.tails import ODDS
from pipeline.prepare.prepared import Part, Prepared
from pipeline.resolve.bucket import Bucket
from pipeline.resolve.components import Dealer, sample_share
from pipeline.resolve.errors import Tally, tally
from pipeline.resolve.evidence_kernel import Judge, Prior
from pipeline.resolve.outputs import entities_table, links_table, write_parquet
from pipeline.resolve.prior import count_entities, first_prior, learn_prior, pair_odds
from pipeline.review.bind import bind_decisions
from pipeline.storage import Folder
from pipeline.study import Study
from pipeline.work import Work

DRAWS = 32
_PRIOR_ROUNDS, _PRIOR_DRAWS = 2, 4  # a mean of four is exact, so its sum does not depend on the buckets
_ALWAYS_KEPT = -2.0  # log odds
_UNLIKELY_LINKS = 50_000  # kept below those odds, or one for each record if that is more
_BYTES_PER_RECORD = 100  # beside its packed row
_INVISIBLE = (
    "The missed-match rate assumes that matches whose records share almost nothing are no commoner than the fitted "
    "model implies from the matches that can be seen. No method can check that without labels."
)


class Resolved(BaseModel):
    buckets: int
    unseen: list[float]  # [list pair]: the expected matches that are together in no draw
    matches: list[float]  # [list pair]
    false_pairs: float
    missed_pairs: float  # among those that the draws can see

    @classmethod
    def read(cls, folder: Folder) -> "Resolved":
        return cls.model_validate(folder.read_json("resolved.json"))


@dataclass(frozen=True)
class _Resolver:
    folder: Folder
    scratch: Folder
    parts: int
    link_files: int
    model: Model
    regions: Regions
    prior: Prior
    spacing: int  # sweeps from one draw to the next
    seed: int

    def _judge(self) -> Judge:
        scheme = self.model.structure.scheme
        strength, rarity = np.zeros(
            (2, len(scheme.fields), max(len(comparison.levels) for comparison in scheme.comparisons))
        )
        shares = zip(
            scheme.comparisons, level_shares(self.model, MATCH), level_shares(self.model, NON_MATCH), strict=True
        )
        for f, (comparison, m, u) in enumerate(shares):
            by_grade = np.bincount(comparison.grades, m) + 1e-9
            strength[f, 1 : len(m)] = m[1:] / u[1:]
            rarity[f, : len(m)] = np.log(by_grade.max() / by_grade[comparison.grades]) * (comparison.grades != EQUAL)
        return Judge(scheme.plan, self.model.weights, self.prior, strength, rarity)

    def survey(self, number: int) -> tuple[np.ndarray, np.ndarray, int]:
        """What a short chain says about the prior, and from how many records."""
        bucket = Bucket.receive(self.scratch, self.parts, self.link_files, number)
        grouping = bucket.group(self._judge(), -np.inf, _PRIOR_DRAWS, 1, self.seed)
        groupings = [grouping.drawn(draw) for draw in range(_PRIOR_DRAWS)]
        return *count_entities(len(self.prior.log_copies), bucket.source, groupings), len(bucket.records)

    def resolve(self, number: int) -> Tally:
        bucket, scheme = Bucket.receive(self.scratch, self.parts, self.link_files, number), self.model.structure.scheme
        link_above = self.regions.link if self.regions.is_asked else -np.inf
        grouping = bucket.group(self._judge(), link_above, DRAWS, self.spacing, self.seed)
        write_parquet(
            self.folder, f"publish/entities.parquet/part-{number}.parquet", entities_table(bucket, grouping, scheme)
        )
        write_parquet(
            self.folder,
            f"publish/links.parquet/part-{number}.parquet",
            links_table(bucket, grouping, scheme, self.regions),
        )
        groups = bucket.records.drop_columns(["component", "row", "record_id"]).append_column(
            "entity", pa.array(grouping.entity)
        )
        self.folder.write_table(f"groups/{number}.arrow", groups)
        self.folder.write_arrays(f"groups/{number}.npz", {"doubtful": grouping.doubtful, "draws": grouping.draws})
        return tally(grouping)


def inputs(study: Study) -> Any:
    return None


def run(work: Work) -> None:
    prepared, blocks, fitted = (
        Prepared.read(work.stages["prepare"]),
        Blocks.read(work.stages["block"]),
        Fitted.read(work.stages),
    )
    scheme, link_files = fitted.model.structure.scheme, Compared.read(fitted.kept).tasks
    records, matches = sum(scheme.records), fitted.matches + fitted.blocked_out
    prior = first_prior(scheme, matches)
    least_weight = _least_weight(fitted, prior)
    weighed = work.map(
        partial(_weigh, fitted.kept, work.scratch, fitted.model, least_weight), range(link_files), "weigh links"
    )
    links, kept = map(sum, zip(*weighed, strict=True))
    kept = kept + bind_decisions(work, fitted.model, link_files)
    spacing = int(np.clip(100_000 / (links + 1), 1, 12))  # small inputs can afford longer chains
    size = blocks.size + _BYTES_PER_RECORD * records
    buckets = 1 if sample_share(records) == 1 else 1 + shuffle.count_buckets(size, work)
    dealer = Dealer(work.stages["prepare"], prepared.parts, work.scratch, link_files, buckets, work.seed)
    [dealt] = work.map(dealer, [None], "find components")
    if dealt.oversize:
        work.warnings.append(
            f"Links chained {dealt.oversize:,} records into groups too large to weigh whole, so the {dealt.cut:,} "
            "weakest were cut. The fields may be too weak to tell these people apart."
        )
    send = partial(_send_part, work.stages, work.scratch, blocks, scheme.lists, buckets)
    work.map(send, list(enumerate(prepared.parts)), "gather records")
    resolver = _Resolver(
        work.folder, work.scratch, blocks.parts, link_files, fitted.model, fitted.regions, prior, spacing, work.seed
    )
    for _ in range(_PRIOR_ROUNDS):
        surveys = work.map(resolver.survey, range(1 if dealt.is_sample_fair else buckets), "learn overlaps")
        entities, copies, surveyed = map(sum, zip(*surveys, strict=True))
        resolver = replace(resolver, prior=learn_prior(scheme, entities, copies, records / max(surveyed, 1)))
    total = reduce(add, work.map(resolver.resolve, range(buckets)[::-1], "resolve"))
    _summarise(work, total, np.maximum(matches - kept, 0), matches, buckets)


def _least_weight(fitted: Fitted, prior: Prior) -> np.ndarray:
    """By list pair. Lesser pairs are left out of the draws, and their matches counted among the unseen instead."""
    scheme, log_prior = fitted.model.structure.scheme, fitted.model.weights.log_prior
    records, unlikely = sum(scheme.records), ODDS < _ALWAYS_KEPT
    least = np.log(np.clip(records / 3e7, 1e-3, 1e-2)) - np.maximum(pair_odds(prior)[scheme.list_pairs], log_prior)
    too_many = np.cumsum(fitted.pairs[unlikely][::-1])[::-1] > max(records, _UNLIKELY_LINKS)
    return np.maximum(least, ODDS[too_many.sum()] - np.maximum(log_prior, -1e3))


def _weigh(
    kept: Folder, scratch: Folder, model: Model, least_weight: np.ndarray, number: int
) -> tuple[int, np.ndarray]:
    """Pass on the pairs that the final model finds plausible. Return their number, and their matches by list pair."""
    pairs = kept.read_table(f"pairs/{number}.arrow")
    patterns = patterns_from_arrow(pairs["pattern"])
    weight, group = model.classify(patterns)[0], patterns[:, 0]
    rows = np.flatnonzero(weight >= least_weight[group])
    odds = weight[rows] + model.weights.log_prior[group[rows]]
    scratch.write_table(
        f"weighed/{number}.arrow",
        pairs.take(rows).append_column("weight", pa.array(weight[rows])).append_column("odds", pa.array(odds)),
    )
    return len(rows), np.bincount(group[rows], 1 / (1 + np.exp(-odds)), len(least_weight))


def _send_part(
    stages: dict[str, Folder], scratch: Folder, blocks: Blocks, lists: list[str], buckets: int, item: tuple[int, Part]
) -> None:
    number, part = item
    records, dealt = stages["prepare"].read_table(part.file), scratch.read_arrays(f"dealt/{number}.npz")
    carried = ["uid", "record_id", *(name for name in records.column_names if name.startswith("stratum:"))]
    table = pa.table(
        {
            "position": np.arange(blocks.starts[number], blocks.starts[number + 1]),
            "component": dealt["component"],
            "source": np.full(part.rows, lists.index(part.source), np.int8),
            "row": stages["block"].read_table(rows_file(number), ["row"])["row"],
            **{name: records[name] for name in carried},
        }
    )
    shuffle.send(scratch / "records", number, table.schema, shuffle.split(table, dealt["bucket"], buckets))


def _summarise(work: Work, total: Tally, left_out: np.ndarray, matches: np.ndarray, buckets: int) -> None:
    """`left_out` are the matches expected outside the kept links. Some are joined all the same, through a third record."""
    unseen = left_out * max(1 - max(total.true - total.offered, 0) / max(left_out.sum(), 1e-9), 0)
    resolved = Resolved(
        buckets=buckets,
        unseen=unseen.tolist(),
        matches=matches.tolist(),
        false_pairs=total.linked - total.right,
        missed_pairs=total.true - total.right,
    )
    work.folder.write_json("resolved.json", resolved.model_dump())
    true = total.true + unseen.sum()
    linkage = {
        "false_match_rate": resolved.false_pairs / max(total.linked, 1),
        "missed_match_rate": (true - total.right) / max(true, 1),
        "linked_pairs": total.linked,
        "expected_matches": true,
        "unseen_matches": unseen.sum(),
        "entity_sizes": total.sizes.tolist(),
        "assumption": _INVISIBLE,
    }
    work.folder.write_json("summary.json", {"entities": total.entities, "linkage": linkage})
