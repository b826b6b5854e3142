"""The tasks that work on one bucket: surveying it for the prior, and resolving it."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from pipeline.compare.outcomes import EQUAL
from pipeline.fit.describe import level_shares
from pipeline.fit.model import MATCH, NON_MATCH, Model
from pipeline.fit.regions import Regions
from pipeline.resolve.bucket import Bucket
from pipeline.resolve.errors import Tally, tally
from pipeline.resolve.evidence_kernel import Judge, Prior
from pipeline.resolve.outputs import entities_table, links_table, write_parquet
from pipeline.resolve.prior import count_entities
from pipeline.storage import Folder

DRAWS = 16
_PRIOR_DRAWS = 4  # a mean of four is exact, so its sum does not depend on the buckets


@dataclass(frozen=True)
class Resolver:
    folder: Folder
    scratch: Folder
    parts: int
    link_files: int
    model: Model
    regions: Regions
    prior: Prior
    sweeps: int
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
        grouping = bucket.group(self._judge(), -np.inf, _PRIOR_DRAWS, _PRIOR_DRAWS, self.seed)
        groupings = [grouping.drawn(draw) for draw in range(_PRIOR_DRAWS)]
        return *count_entities(len(self.prior.log_copies), bucket.source, groupings), len(bucket.records)

    def resolve(self, number: int) -> Tally:
        bucket, scheme = Bucket.receive(self.scratch, self.parts, self.link_files, number), self.model.structure.scheme
        link_above = self.regions.link if self.regions.is_asked else -np.inf
        grouping = bucket.group(self._judge(), link_above, DRAWS, self.sweeps, self.seed)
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
