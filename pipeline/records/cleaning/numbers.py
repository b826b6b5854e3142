"""Numbers with either decimal mark, as plain decimals."""

from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkcount.pipeline.records.cleaning import text
from linkcount.pipeline.records.cleaning.conventions import UNDECIDED, Conventions
from linkcount.pipeline.records.cleaning.values import Values

_TIDY = (
    (r"(?i)\s*(%|y|yrs?|years?( old)?|anos|ans|anni|jahre|jaar|lat|cm|kg)\.?$", ""),
    (r"(\d)[ '](\d{3})\b", r"\1\2"),
    (r"(\d)[ '](\d{3})\b", r"\1\2"),
    (r"^\((.*)\)$|^(.*\d)-$", r"-\1\2"),
    (r"^(-?)[+$ ]+", r"\1"),
)
_PLAIN = ((r"^(-?)\.", r"\10."), (r"(\.\d*?)0+$", r"\1"), (r"\.$", ""), (r"^(-?)0+(\d)", r"\1\2"), (r"^-0$", "0"))


def read_numbers(values: Values, conventions: Conventions, column: str) -> pa.Array:
    """Return each distinct value as a plain decimal, or empty if it is no number."""
    whole = pc.ascii_is_decimal(values.distinct).to_numpy(zero_copy_only=False)
    numbers = text.changed(values.distinct, whole, without_leading_zeros)
    if not (rest := values.filled & ~whole).any():
        return numbers
    spelt = text.substitute(text.plain_letters(values.distinct.filter(rest)), *_TIDY)
    counts = values.counts[rest]
    point = _reading(spelt, ".", ",")
    comma = _reading(spelt, ",", ".")
    by_point = text.lengths(point) > 0
    by_comma = text.lengths(comma) > 0
    votes = {"against .": by_comma & ~by_point, "against ,": by_point & ~by_comma}
    conventions.note(column, {fact: int(counts[mask].sum()) for fact, mask in votes.items()})

    two_ways = by_point & by_comma & pc.not_equal(point, comma).to_numpy(zero_copy_only=False) & (counts > 0)
    mark = conventions.ask("decimal", column) if two_ways.any() else "."
    if not mark:
        conventions.note(column, {f"{UNDECIDED} decimal": int(counts[two_ways].sum())})
    return pc.replace_with_mask(
        numbers, pa.array(rest), pc.if_else(by_comma & (~by_point | (mark == ",")), comma, point)
    )


def _reading(spelt: pa.Array, mark: str, group: str) -> pa.Array:
    grouped = rf"[1-9]\d{{0,2}}(\{group}\d{{3}})+"
    valid = text.matches(spelt, rf"^-?((\d+|{grouped})(\{mark}\d*)?|\{mark}\d+)([eE][+-]?\d{{1,2}})?$")
    plain = pc.replace_substring(pc.replace_substring(text.blanked(spelt, ~valid), group, ""), mark, ".")
    plain = text.changed(
        plain, text.matches(plain, "[eE]"), lambda some: pa.array([f"{Decimal(one):f}" for one in some.to_pylist()])
    )
    return text.substitute(plain, *_PLAIN)


def without_leading_zeros(digits: pa.Array) -> pa.Array:
    return pc.ascii_lpad(pc.ascii_ltrim(digits, "0"), 1, "0")


def whole_numbers(numbers: pa.Array) -> np.ndarray:
    """Turn plain decimals into integers: 0 where missing, and -1 for any that is negative, fractional or huge."""
    usable = pc.ascii_is_decimal(numbers).to_numpy(zero_copy_only=False) & (text.lengths(numbers) < 16)
    parsed = pc.if_else(usable, numbers, "-1").cast(pa.int64()).to_numpy()
    return np.where(text.lengths(numbers) > 0, parsed, 0)
