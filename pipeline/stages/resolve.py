"""The resolve stage.

Beside the published entities and links it leaves, for each bucket, `groups/N.arrow` (each record's `position`,
`source`, `entity` and strata, where an entity is the row of its first record) and `groups/N.npz` (see `Grouping`).
"""

from dataclasses import replace
from functools import partial, reduce
from operator import add
from typing import Any

import numpy as np
import pyarrow as pa

from linkcount.pipeline.blocking.blocks import Blocks, rows_in_order
from linkcount.pipeline.blocking.followers import Followers
from linkcount.pipeline.comparison.compared import Compared
from linkcount.pipeline.comparison.scheme import Scheme
from linkcount.pipeline.core import shuffle
from linkcount.pipeline.core.settings import Linkage
from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.core.study import Study
from linkcount.pipeline.core.work import Work
from linkcount.pipeline.decisions.locate import Decided
from linkcount.pipeline.decisions.rules import never_columns
from linkcount.pipeline.entities.always import bind_always
from linkcount.pipeline.entities.constraints import bind_decisions, bind_persons
from linkcount.pipeline.entities.empirical_bayes import with_learnt_prior
from linkcount.pipeline.entities.links import least_link_weight, weigh_links
from linkcount.pipeline.entities.never import Rules
from linkcount.pipeline.entities.partition import Partitioner, partition_links
from linkcount.pipeline.entities.prior import first_prior
from linkcount.pipeline.entities.rates import account
from linkcount.pipeline.entities.resolver import DRAWS, Resolver
from linkcount.pipeline.entities.unseen import Visibility
from linkcount.pipeline.model.fitted import Fitted
from linkcount.pipeline.model.tails import DrawnMatches
from linkcount.pipeline.records.codes import code_columns
from linkcount.pipeline.records.prepared import Part, Prepared
from linkcount.pipeline.register.unchanged import Unchanged, find_unchanged

_BYTES_PER_RECORD = 100  # beside its packed row and its codes
_LINK_SWEEPS = 3e6
_MOST_SWEEPS = 400  # small inputs can afford longer chains


def inputs(study: Study) -> Any:
    return study.population.by


def run(work: Work) -> None:
    fitted = Fitted.read(work.stages["fit"])
    blocks = Blocks.read(work.stages["block"])
    parts = Prepared.read(work.stages["prepare"]).parts
    compared = Compared.read(work.stages["fit"], work.stages["compare"])
    scheme = fitted.model.structure.scheme
    matches = fitted.matches + fitted.blocked_out
    records = blocks.starts[-1]
    prior = first_prior(scheme, matches)
    least_weight = least_link_weight(fitted, prior)
    files, links, kept = weigh_links(work, fitted.model, compared, blocks, least_weight)
    if decided := Decided.read(work.stages["fit"]):
        kept += bind_decisions(work, decided, fitted.model, files)
    bind_persons(work, fitted.model)
    kept += bind_always(work, parts, blocks, fitted.model, least_weight)

    partitioned = partition_links(work, parts, blocks.size + (_BYTES_PER_RECORD + 4 * len(scheme.fields)) * records)
    buckets = partitioned.partitioner.buckets
    if partitioned.cut:
        work.warnings.append(
            f"Links chained {partitioned.oversize:,} records into groups too large to weigh whole, so "
            f"{partitioned.cut:,} likely links were cut and count as missed. The fields may be too weak to tell "
            "these people apart."
        )
    linkage = work.study.linkage
    unchanged = find_unchanged(work)
    send = partial(
        _send_part,
        work.stages,
        work.scratch,
        blocks,
        scheme.lists,
        partitioned.partitioner,
        linkage,
        unchanged,
    )
    # Where large components hold many of the records, bucket 0 is unlike the rest.
    is_sample_fair = sum(work.map(send, enumerate(parts), "gather records")) <= 0.1 * records

    sweeps = int(np.clip(_LINK_SWEEPS / (links + 1), DRAWS, _MOST_SWEEPS))
    resolver = Resolver(
        work.folder,
        work.scratch,
        len(parts),
        partitioned.senders,
        fitted.model,
        fitted.regions,
        prior,
        sweeps,
        work.seed,
        work.study.population.by,
        _rules(linkage, decided, scheme, parts, blocks),
    )
    resolver = with_learnt_prior(work, resolver, range(1 if is_sample_fair else buckets), matches)
    if unchanged:  # bucket 0 is the same sample whatever the number of workers
        resolver = replace(resolver, has_moved=any(work.map(resolver.finds_evidence_moved, [0], "weigh changes")))
    total = reduce(add, work.map(resolver.resolve, range(buckets)[::-1], "resolve"))
    left_out = np.maximum(matches - kept, 0) + partitioned.cut_matches * matches / max(matches.sum(), 1e-9)
    visibility = Visibility.of(fitted.model, DrawnMatches.read(work.stages["fit"]), least_weight)
    resolved = account(total, left_out, visibility, scheme.lists, resolver.by, buckets)
    resolved.write(work.folder)
    rates = resolved.rates() | {"entity_sizes": total.sizes.tolist()}
    work.folder.write_json("summary.json", {"entities": int(total.sizes.sum()), "linkage": rates})


def _rules(
    linkage: Linkage, decided: Decided | None, scheme: Scheme, parts: list[Part], blocks: Blocks
) -> Rules | None:
    if not (linkage.always or linkage.never):
        return None
    different = decided.ends[~decided.is_same] if decided else np.zeros((0, 2), np.int64)
    sources = [part.source for part in parts]
    starts = [blocks.starts[sources.index(name)] for name in scheme.lists]
    return Rules(linkage.never or [], different, scheme.lists, scheme.duplicates, starts)


def _send_part(
    stages: dict[str, Folder],
    scratch: Folder,
    blocks: Blocks,
    lists: list[str],
    partitioner: Partitioner,
    linkage: Linkage,
    unchanged: Unchanged | None,
    item: tuple[int, Part],
) -> int:
    """Returns how many of its records are in large components."""
    number, part = item
    records = stages["prepare"].read_table(part.file)
    component, bucket, in_large = partitioner.of_part(number)
    carried = ["uid", "record_id", *(name for name in records.column_names if name.startswith("stratum:"))]
    table = pa.table(
        {
            "position": np.arange(blocks.starts[number], blocks.starts[number + 1]),
            "component": component,
            "source": np.full(part.rows, lists.index(part.source), np.int8),
            "standing": Followers.read(stages["pilot"], number).standing(part.rows),
            "row": rows_in_order(stages["block"], number, ["row"])["row"],
            **{name: records[name] for name in carried},
            **code_columns(records, Prepared.read(stages["prepare"]).fields),
            **never_columns(records, linkage),
            **(unchanged.columns(number) if unchanged else {}),
        }
    )
    shuffle.send(scratch / "records", number, table.schema, shuffle.split(table, bucket, partitioner.buckets))
    return in_large
