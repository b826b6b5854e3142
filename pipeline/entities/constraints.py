"""Force the decided pairs, and those that person numbers make, on the links."""

from functools import partial

import numpy as np
import pyarrow as pa

from linkcount.pipeline.comparison.counts import patterns_from_arrow, patterns_to_arrow
from linkcount.pipeline.core.odds import probability
from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.core.work import Work
from linkcount.pipeline.decisions.locate import Decided
from linkcount.pipeline.decisions.persons import PERSONS
from linkcount.pipeline.entities.borrowed import drop_borrowed
from linkcount.pipeline.entities.ring_kernel import FORCED
from linkcount.pipeline.model.mixture import Model


def bind_decisions(work: Work, decided: Decided, model: Model, link_files: int) -> np.ndarray:
    """Put the decided pairs among the weighed links. Return how the matches among those change, by list pair."""
    changes = work.map(partial(_bind_file, work.scratch, decided, model), range(link_files), "bind decisions")
    return np.sum(changes, axis=0)


def bind_persons(work: Work, model: Model) -> None:
    """Add the pairs that person numbers make to the weighed links, and drop those that an alias has borrowed."""
    folder = work.stages["fit"] / PERSONS
    if any(source.person for source in work.study.lists.values()):
        weighed = work.scratch / "weighed"
        files = [name for name in weighed.names() if name.endswith(".arrow")]
        work.map(partial(drop_borrowed, folder, weighed, model), files, "drop borrowed links")
        work.map(partial(_bind_chains, folder, work.scratch, model), folder.names(), "bind persons")


def _bind_chains(folder: Folder, scratch: Folder, model: Model, name: str) -> None:
    pairs = folder.read_table(name)
    weight = model.classify(patterns_from_arrow(pairs["pattern"]))[0]
    links = pairs.append_column("weight", [weight]).append_column("odds", [np.full(len(pairs), FORCED)])
    scratch.write_table(f"weighed/{PERSONS}-{name}", links)


def _bind_file(scratch: Folder, decided: Decided, model: Model, number: int) -> np.ndarray:
    def names(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return np.minimum(a, b).astype(np.uint64) << np.uint64(32) | np.maximum(a, b).astype(np.uint64)

    def matches(links: pa.Table) -> np.ndarray:
        chance = probability(links["odds"].to_numpy())
        return np.bincount(patterns_from_arrow(links["pattern"])[:, 0], chance, len(model.pairs))

    before = scratch.read_table(f"weighed/{number}.arrow")
    a, b = decided.ends.T
    links = before.filter(~np.isin(names(before["a"].to_numpy(), before["b"].to_numpy()), names(a, b)))
    if number == 0:
        columns = {
            "a": a,
            "b": b,
            "pattern": patterns_to_arrow(decided.patterns),
            "weight": model.classify(decided.patterns)[0],
            "odds": np.where(decided.is_same, FORCED, -FORCED),
        }
        links = pa.concat_tables([links, pa.table(columns, links.schema)])
    scratch.write_table(f"weighed/{number}.arrow", links)
    return matches(links) - matches(before)
