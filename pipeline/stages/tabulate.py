"""The tabulate stage.

It leaves `tables.json` (lists, by, strata) and `tables.npz`, sparse over cells: `stratum`, `history` (bit i for list
i), `observed`, `corrected`, `draws[draw, cell]` and `invisible[share, cell]`; see `correct`.
"""

from functools import partial, reduce
from typing import Any

import numpy as np

from linkcount.pipeline.comparison.scheme import Scheme
from linkcount.pipeline.core.sheets import write_csv
from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.core.study import Study
from linkcount.pipeline.core.work import Work
from linkcount.pipeline.entities.invisible import INVISIBLE
from linkcount.pipeline.entities.rates import Resolved
from linkcount.pipeline.population.capture_counts import CaptureCounts, add_cells, add_counts, count_vectors
from linkcount.pipeline.population.correction import copies_of, correct

_MOST_TASKS = 64  # each returns a table of all the strata


def inputs(study: Study) -> Any:
    return study.population.by


def run(work: Work) -> None:
    scheme = Scheme.read(work.stages["fit"])
    resolved = Resolved.read(work.stages["check"])
    lists = len(scheme.lists)
    by = work.study.population.by
    shares = [range(first, resolved.buckets, _MOST_TASKS) for first in range(min(resolved.buckets, _MOST_TASKS))]
    found = add_counts(work.map(partial(_count, work.stages["resolve"], lists, by), shares, "count"))
    corrected = correct(found, resolved, scheme, work.seed)
    history = (copies_of(corrected.vector, lists) > 0) @ (1 << np.arange(lists))
    stratum, history, counts, _ = add_cells(corrected.stratum, history, corrected.counts)
    observed = counts[:, 0].round().astype(np.int64)
    extra = len(INVISIBLE)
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


def _count(resolved: Folder, lists: int, by: list[str], buckets: range) -> CaptureCounts:
    counted = (count_vectors(resolved, lists, by, bucket) for bucket in buckets)
    return reduce(lambda total, more: add_counts([total, more]), counted)
