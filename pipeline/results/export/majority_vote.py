"""Choose one record's value for each entity."""

import numpy as np
import pyarrow as pa

_PLACE_BITS = 28
_THEN_BITS = 14
_VOTE_BITS = 16


class MajorityVote:
    """For records sorted by entity, which `entity` numbers from 0."""

    def __init__(self, entity: np.ndarray) -> None:
        self.entity = entity.astype(np.int64)
        self.starts = np.flatnonzero(np.diff(self.entity, prepend=-1))

    def count(self, chosen: np.ndarray) -> np.ndarray:
        """How many of each entity's records are chosen."""
        return np.add.reduceat(chosen, self.starts, dtype=np.int64)

    def winners(
        self, values: pa.Array, first: np.ndarray | int = 0, then: np.ndarray | int = 0
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return each entity's winning record, and whether its records give more than one value.

        Records with a value rank by `first` (under 32), then by their value's votes, then by `then`, then by place.
        """
        codes = values.dictionary_encode().indices.fill_null(-1).to_numpy()
        has_value = codes >= 0
        choice = pa.array(self.entity * (len(codes) + 1) + codes + 1).dictionary_encode().indices.to_numpy()
        votes = np.bincount(choice)[choice] * has_value
        rank = first << _VOTE_BITS | np.minimum(votes, 2**_VOTE_BITS - 1)
        rank = (rank << _THEN_BITS | np.minimum(then, 2**_THEN_BITS - 1)) * has_value
        best = np.maximum.reduceat((rank << _PLACE_BITS) - np.arange(len(codes)), self.starts)
        winners = -best % 2**_PLACE_BITS
        return winners, votes[winners] < self.count(has_value)
