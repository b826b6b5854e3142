"""Several plausible versions of the entities, for carrying linkage error into another analysis."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.core.storage import Folder


def entity_draws(resolved: Folder, draws: int) -> Iterator[pa.Table]:
    """Yield `source`, `record_id` and a column for each draw, in which the records of one person share a number."""
    start = 1
    for name in (resolved / "publish/entities.parquet").names():
        bucket = name.removeprefix("part-").removesuffix(".parquet")
        with resolved.open_arrow(f"publish/entities.parquet/{name}") as file:
            table = pq.read_table(file, columns=["source", "record_id"])
        entity = resolved.read_table(f"groups/{bucket}.arrow", ["entity"])["entity"].to_numpy()
        stored = resolved.read_arrays(f"groups/{bucket}.npz")
        doubtful = stored["doubtful"]
        most = stored["draws"].shape[1]
        if not 1 <= draws <= most:
            raise InputError(f"--draws must be from 1 to {most}, which is how many the run kept.")
        for number in range(draws):  # spread over the chain, where they are least alike
            person = entity.astype(np.int64)
            person[doubtful] = doubtful[stored["draws"][:, number * most // draws]]
            table = table.append_column(f"draw_{number + 1}", pa.array(start + person))
        yield table
        start += len(entity)
