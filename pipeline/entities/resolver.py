"""What the tasks that work on one bucket know, and the task that resolves it."""

from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from linkcount.pipeline.blocking.followers import FREE, SET_ASIDE
from linkcount.pipeline.comparison.outcomes import EQUAL
from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.entities.bucket import Bucket, Grouping
from linkcount.pipeline.entities.evidence_kernel import Prior, Scorer
from linkcount.pipeline.entities.following import Following
from linkcount.pipeline.entities.linked import Linked
from linkcount.pipeline.entities.never import Rules
from linkcount.pipeline.entities.outputs import entities_table, links_table, write_parquet
from linkcount.pipeline.entities.singletons import SingletonPropensity, traits_of
from linkcount.pipeline.entities.steady import MOST_HELD, held_steady
from linkcount.pipeline.entities.tally import Tally, tally
from linkcount.pipeline.model.describe import level_shares
from linkcount.pipeline.model.mixture import MATCH, NON_MATCH, Model
from linkcount.pipeline.model.regions import Regions

DRAWS = 16


def scorer_of(model: Model, prior: Prior, threshold: float) -> Scorer:
    scheme = model.structure.scheme
    shape = len(scheme.fields), max(len(comparison.levels) for comparison in scheme.comparisons)
    strength = np.zeros(shape)
    rarity = np.zeros(shape)
    shares = zip(scheme.comparisons, level_shares(model, MATCH), level_shares(model, NON_MATCH), strict=True)
    for f, (comparison, m, u) in enumerate(shares):
        strength[f, 1 : len(m)] = m[1:] / u[1:]
        by_grade = np.bincount(comparison.grades, m) + 1e-9
        log_odds_against = np.log(by_grade.max() / by_grade[comparison.grades])
        rarity[f, : len(m)] = np.where(comparison.grades == EQUAL, 0, log_odds_against)
    return Scorer(scheme.plan, model.weights, prior, strength, rarity, threshold)


@dataclass(frozen=True)
class Resolver:
    folder: Folder
    scratch: Folder
    parts: int
    link_senders: int
    model: Model
    regions: Regions
    prior: Prior
    sweeps: int
    seed: int
    by: list[str]  # the columns of the strata
    rules: Rules | None = None
    has_moved: bool | None = None  # the evidence, since the previous run; None if no entity is to be held
    threshold: float = 0.5
    propensity: SingletonPropensity = field(default_factory=SingletonPropensity)

    def scorer(self) -> Scorer:
        return scorer_of(self.model, self.prior, self.threshold)

    def propensity_of(self, rows: pa.Array, which: np.ndarray) -> np.ndarray:
        if not self.propensity.is_known:
            return np.zeros(len(which))
        return self.propensity.of(traits_of(rows, which, self.model.structure.scheme))

    def receive(self, number: int) -> Bucket:
        return Bucket.receive(self.scratch, self.parts, self.link_senders, number)

    @property
    def link_above(self) -> float:
        return self.regions.link if self.regions.is_asked else -np.inf

    def group_afresh(self, bucket: Bucket) -> Grouping:
        following = Following.of(bucket)
        rest = following.rest.group(self.scorer(), self.propensity_of, self.link_above, DRAWS, self.sweeps, self.seed)
        return following.join(rest, self.link_above, self.seed)

    def hold(self, bucket: Bucket, grouping: Grouping, has_moved: bool) -> Grouping:
        return held_steady(bucket, grouping, self.link_above, self.model.structure.scheme.duplicates, has_moved)

    def group(self, bucket: Bucket) -> Grouping:
        grouping = self.group_afresh(bucket)
        return grouping if self.has_moved is None else self.hold(bucket, grouping, self.has_moved)

    def finds_evidence_moved(self, number: int) -> bool:
        """Whether too many of a bucket's people would be held against clear evidence."""
        bucket = self.receive(number)
        bucket, fresh = (
            self.rules.obeyed(bucket, self.group_afresh) if self.rules else (bucket, self.group_afresh(bucket))
        )
        held, released = (self.hold(bucket, fresh, has_moved).entity for has_moved in (False, True))
        linked = np.count_nonzero(np.bincount(fresh.entity)[fresh.entity] > 1)
        return bool(np.count_nonzero(held != released) > MOST_HELD * linked)

    def resolve(self, number: int) -> Tally:
        bucket = self.receive(number)
        scheme = self.model.structure.scheme
        bucket, grouping = self.rules.obeyed(bucket, self.group) if self.rules else (bucket, self.group(bucket))
        write_parquet(
            self.folder, f"publish/entities.parquet/part-{number}.parquet", entities_table(bucket, grouping, scheme)
        )
        write_parquet(
            self.folder,
            f"publish/links.parquet/part-{number}.parquet",
            links_table(bucket, grouping, scheme, self.regions),
        )
        groups = bucket.records.drop_columns(["component", "standing", "row", "record_id"]).append_column(
            "entity", pa.array(grouping.entity)
        )
        self.folder.write_table(f"groups/{number}.arrow", groups)
        self.folder.write_arrays(f"groups/{number}.npz", {"doubtful": grouping.doubtful, "draws": grouping.draws})
        standing = bucket.records["standing"].to_numpy()
        as_compared = np.where(standing == SET_ASIDE, len(standing) + np.arange(len(standing)), grouping.entity)
        Linked.of(bucket.rows, as_compared, self.model).write(self.folder, number)
        return tally(bucket, grouping, scheme, self.by, standing != FREE)
