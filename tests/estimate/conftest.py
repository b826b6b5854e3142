import json

import numpy as np
import pytest

from linkcount.pipeline.population.estimators.table import Table
from linkcount.pipeline.simulation.lists import catch


@pytest.fixture(scope="session")
def published(shared):
    """Each published table's name, path and reference results."""
    folder = shared / "data" / "capture_tables"
    tables = json.loads((folder / "reference.json").read_text())["tables"]
    return {name: entry | {"path": folder / entry["file"]} for name, entry in tables.items()}


@pytest.fixture(scope="session")
def simulate():
    def simulated(rng, people, rates=(0.55, 0.4, 0.3), dependence=1.0, heterogeneity=0.0):
        history = (1 << np.arange(len(rates))) @ catch(rng, people, np.array(rates), dependence, heterogeneity)
        cells, counts = np.unique(history[history > 0], return_counts=True)
        return Table.of(tuple(f"list{i}" for i in range(len(rates))), cells, counts.astype(float))

    return simulated


@pytest.fixture(scope="session")
def columns():
    """The columns of a capture table, from counts by history such as {"110": 5}."""

    def table(counts, **labels):
        lists = {name: [int(history[i]) for history in counts] for i, name in enumerate("abcdef"[: len(min(counts))])}
        return lists | {name: [value] * len(counts) for name, value in labels.items()} | {"count": [*counts.values()]}

    return table
