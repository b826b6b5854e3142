"""The tabulate stage.

It leaves `tables.json` (lists, by, strata) and `tables.npz`, sparse over cells: `stratum`, `history` (bit i for list
i), `observed`, `corrected`, `draws[draw, cell]` and `invisible[share, cell]`; see `correct`.
"""

from functools import partial, reduce
from typing import Any

import numpy as np

from pipeline.compare.scheme import Scheme
from pipeline.errors import InputError
from pipeline.invisible import INVISIBLE
from pipeline.resolve.errors import Resolved
from pipeline.sheets import write_csv
from pipeline.storage import Folder
from pipeline.study import Study
from pipeline.tabulate.correct import copies_of, correct
from pipeline.tabulate.make_ups import MakeUps, add_cells, add_make_ups, count_make_ups
from pipeline.work import Work

MOST_STRATA = 100_000
_MOST_TASKS = 64  # each returns a table of all the strata


def inputs(study: Study) -> Any:
    return study.population.by


def run(work: Work) -> None:
    scheme, resolved = Scheme.read(work.stages["fit"]), Resolved.read(work.stages["resolve"])
    lists, by = len(scheme.lists), work.study.population.by
    shares = [range(first, resolved.buckets, _MOST_TASKS) for first in range(min(resolved.buckets, _MOST_TASKS))]
    found = add_make_ups(work.map(partial(_count, work.stages["resolve"], lists, by), shares, "count"))
    if len(found.strata) > MOST_STRATA:
        raise InputError(
            f"`by = {by}` makes {len(found.strata):,} strata; the limit is {MOST_STRATA:,}. Use coarser columns."
        )
    corrected = correct(found, resolved, scheme, work.seed)
    history = (copies_of(corrected.make_up, lists) > 0) @ (1 << np.arange(lists))
    stratum, history, counts, _ = add_cells(corrected.stratum, history, corrected.counts)
    observed, extra = counts[:, 0].round().astype(np.int64), len(INVISIBLE)
    tables = {
        "observed": observed,
        "corrected": counts[:, 1],
        "draws": counts[:, 2:-extra].T,
        "invisible": counts[:, -extra:].T,
    }
    work.folder.write_arrays("tables.npz", {"stratum": stratum, "history": history, **tables})
    work.folder.write_json("tables.json", {"lists": scheme.lists, "by": by, "strata": found.strata})
    rows = [
        [*(int(history[cell]) >> bit & 1 for bit in range(lists)), *found.strata[stratum[cell]], observed[cell]]
        for cell in np.flatnonzero(observed)
    ]
    write_csv(work.folder, "publish/table.csv", [[*scheme.lists, *by, "count"], *rows])


def _count(resolved: Folder, lists: int, by: list[str], buckets: range) -> MakeUps:
    counted = (count_make_ups(resolved, lists, by, bucket) for bucket in buckets)
    return reduce(lambda total, more: add_make_ups([total, more]), counted)
