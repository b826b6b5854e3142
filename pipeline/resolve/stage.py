"""The resolve stage.

Beside the published entities and links it leaves, for each bucket, `groups/N.arrow` (each record's `position`,
`source`, `entity` and strata, where an entity is the row of its first record) and `groups/N.npz` (see `Grouping`).
"""

from functools import partial, reduce
from operator import add
from typing import Any

import numpy as np
import pyarrow as pa

from pipeline import shuffle
from pipeline.block.blocks import Blocks, rows_in_order
from pipeline.compare.stage import Compared
from pipeline.fit.stage import Fitted
from pipeline.prepare.prepared import Part, Prepared
from pipeline.resolve.deal import Dealer, deal_links
from pipeline.resolve.errors import write_rates
from pipeline.resolve.links import weigh_links
from pipeline.resolve.prior import first_prior
from pipeline.resolve.resolver import DRAWS, Resolver
from pipeline.resolve.survey import after_survey
from pipeline.storage import Folder
from pipeline.study import Study
from pipeline.work import Work

_BYTES_PER_RECORD = 100  # beside its packed row
_LINK_SWEEPS, _MOST_SWEEPS = 3e6, 400  # small inputs can afford longer chains


def inputs(study: Study) -> Any:
    return None


def run(work: Work) -> None:
    fitted, blocks = Fitted.read(work.stages), Blocks.read(work.stages["block"])
    parts, link_files = Prepared.read(work.stages["prepare"]).parts, Compared.read(fitted.kept).tasks
    scheme, matches = fitted.model.structure.scheme, fitted.matches + fitted.blocked_out
    records, prior = sum(scheme.records), first_prior(scheme, matches)
    links, kept = weigh_links(work, fitted, prior, link_files)

    dealt = deal_links(work, parts, blocks.size + _BYTES_PER_RECORD * records)
    buckets = dealt.dealer.buckets
    if dealt.cut:
        work.warnings.append(
            f"Links chained {dealt.oversize:,} records into groups too large to weigh whole, so {dealt.cut:,} "
            "likely links were cut and count as missed. The fields may be too weak to tell these people apart."
        )
    send = partial(_send_part, work.stages, work.scratch, blocks, scheme.lists, dealt.dealer)
    # Where large components hold many of the records, bucket 0 is unlike the rest.
    is_sample_fair = sum(work.map(send, enumerate(parts), "gather records")) <= 0.1 * records

    sweeps = int(np.clip(_LINK_SWEEPS / (links + 1), DRAWS, _MOST_SWEEPS))
    resolver = Resolver(
        work.folder, work.scratch, len(parts), dealt.senders, fitted.model, fitted.regions, prior, sweeps, work.seed
    )
    resolver = after_survey(work, resolver, range(1 if is_sample_fair else buckets), matches)
    total = reduce(add, work.map(resolver.resolve, range(buckets)[::-1], "resolve"))
    left_out = np.maximum(matches - kept, 0) + dealt.cut_matches * matches / max(matches.sum(), 1e-9)
    write_rates(work.folder, total, left_out, matches, buckets)


def _send_part(
    stages: dict[str, Folder], scratch: Folder, blocks: Blocks, lists: list[str], dealer: Dealer, item: tuple[int, Part]
) -> int:
    """Returns how many of its records are in large components."""
    number, part = item
    records, (component, bucket, in_large) = stages["prepare"].read_table(part.file), dealer.of_part(number)
    carried = ["uid", "record_id", *(name for name in records.column_names if name.startswith("stratum:"))]
    table = pa.table(
        {
            "position": np.arange(blocks.starts[number], blocks.starts[number + 1]),
            "component": component,
            "source": np.full(part.rows, lists.index(part.source), np.int8),
            "row": rows_in_order(stages["block"], number, ["row"])["row"],
            **{name: records[name] for name in carried},
        }
    )
    shuffle.send(scratch / "records", number, table.schema, shuffle.split(table, bucket, dealer.buckets))
    return in_large
