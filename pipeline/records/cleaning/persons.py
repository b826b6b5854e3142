"""A list's own numbers for its people."""

import numpy as np

from linkcount.pipeline.records.cleaning import text
from linkcount.pipeline.records.cleaning.conventions import Conventions
from linkcount.pipeline.records.cleaning.normalise import Normaliser
from linkcount.pipeline.records.cleaning.values import Values

_NO_NUMBER = r"^(-\d+|[0 -]+|9[9 -]{2,}9)(\.0)?$"  # what programs write for "none"


def person_hashes(written: Values, source: str, missing: list[str]) -> np.ndarray:
    """Return a hash for each row, or 0 where it has no number. Numbers are text, as ids are."""
    known, _ = Normaliser(Conventions({}), missing).known(written, "code", "")
    is_number = known.filled & ~text.matches(known.distinct, _NO_NUMBER)
    return (text.hashes(known.distinct, source) * is_number)[known.index]
