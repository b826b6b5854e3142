"""Drop the links to people whose name or birth date an alias has borrowed.

The fields that vary among one person's rows may be someone else's, and those that are the same in all are the
person's own. A record that agrees only on the former is the lender, and no match.
"""

import numpy as np
import pyarrow as pa

from linkcount.pipeline.comparison import outcomes as o
from linkcount.pipeline.comparison.counts import patterns_from_arrow
from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.entities.ring_kernel import FORCED
from linkcount.pipeline.model.mixture import Model


def drop_borrowed(persons: Folder, weighed: Folder, model: Model, name: str) -> None:
    """Filter one file of weighed links. `persons` holds the chains of pairs through each person's rows."""
    links = weighed.read_table(name)
    is_borrowed = np.zeros(len(links), bool)
    for file in persons.names():
        rows, varies = _varying_fields(persons.read_table(file), model)
        for end in (links["a"].to_numpy(), links["b"].to_numpy()):
            touching = np.flatnonzero(np.isin(end, rows))
            own = patterns_from_arrow(links["pattern"])[touching] * ~varies[np.searchsorted(rows, end[touching])]
            is_borrowed[touching] |= _speaks_against(own, model)
    is_decided = np.abs(links["odds"].to_numpy()) >= FORCED
    weighed.write_table(name, links.filter(is_decided | ~is_borrowed))


def _varying_fields(chains: pa.Table, model: Model) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows' positions in order, and [row, byte of a pattern]: whether its person's rows differ there."""
    a = chains["a"].to_numpy()
    b = chains["b"].to_numpy()
    differs = _is_unlike(patterns_from_arrow(chains["pattern"]), model)
    person = np.cumsum(a != np.append(-1, b[:-1])) - 1
    varies = np.zeros_like(differs)
    np.logical_or.at(varies, person, differs)
    rows, first = np.unique(np.concatenate([a, b]), return_index=True)
    return rows, varies[np.tile(person, 2)[first]]


def _speaks_against(patterns: np.ndarray, model: Model) -> np.ndarray:
    """A move alone is no ground, so a name has to differ too."""
    comparisons = model.structure.scheme.comparisons
    names = [1 + f for f, comparison in enumerate(comparisons) if comparison.comparator == o.NAME]
    return _is_unlike(patterns, model)[:, names].any(axis=1) & (model.classify(patterns)[0] < 0)


def _is_unlike(patterns: np.ndarray, model: Model) -> np.ndarray:
    unlike = np.zeros(patterns.shape, bool)
    for f, comparison in enumerate(model.structure.scheme.comparisons, 1):
        unlike[:, f] = comparison.grades[patterns[:, f]] == o.UNLIKE
    return unlike
