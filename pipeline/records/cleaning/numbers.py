"""Numbers with either decimal mark, as plain decimals, and ranges as "LOW..HIGH"."""

from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkcount.pipeline.records.cleaning import text
from linkcount.pipeline.records.cleaning.conventions import UNDECIDED, Conventions
from linkcount.pipeline.records.cleaning.values import Values

OLDEST = 125
_TO = r"\s*(?:[-\x{2010}-\x{2015}~\x{301c}]|\.\.|\s(?:to|a|à|al|até|bis|tot|do|до|إلى|الى|تا)\s)\s*"
_UNIT = r"\s*\pL*\.?$"
# Each turns a way of writing a range into "LOW..HIGH", where an open end is empty.
_RANGES = (
    (rf"^(?:\pL+ )?(\d{{1,9}}){_TO}(\d{{1,9}}){_UNIT}", r"\1..\2"),
    (rf"^(\d{{1,9}})\s*\+{_UNIT}|^(?:>=|≥)\s*(\d{{1,9}}){_UNIT}", r"\1\2.."),
    (r"^(\d{1,9}) (?:\pL+ )?(?:and|or|y|o|ou|et|e|und) (?:over|older|above|more|m[aá]s|mais|plus|più|älter)$", r"\1.."),
    (rf"^(?:<=|≤)\s*(\d{{1,9}}){_UNIT}", r"0..\1"),
    (rf"^(?:<|under|below|less than|menor de|menos de|moins de|unter)\s*(\d{{1,9}}){_UNIT}", r"0..<\1"),
    (rf"^(?:>|over|above|more than|mayor de|m[aá]s de|mais de|plus de|über)\s*(\d{{1,9}}){_UNIT}", r">\1.."),
)
_TIDY = (
    (r"(?i)^(~|ca?\.|circa|about|app?rox\.?)\s*", ""),
    (r"(?i)\s*(%|y|yrs?|years?( old)?|anos|ans|anni|jahre|jaar|lat|cm|kg)\.?$", ""),
    (r"(\d)[ '](\d{3})\b", r"\1\2"),
    (r"(\d)[ '](\d{3})\b", r"\1\2"),
    (r"^\((.*)\)$|^(.*\d)-$", r"-\1\2"),
    (r"^(-?)[+$ ]+", r"\1"),
)
_PLAIN = ((r"^(-?)\.", r"\10."), (r"(\.\d*?)0+$", r"\1"), (r"\.$", ""), (r"^(-?)0+(\d)", r"\1\2"), (r"^-0$", "0"))


def read_numbers(values: Values, conventions: Conventions, column: str) -> pa.Array:
    """Return each distinct value as a plain decimal or a range, or empty if it is neither."""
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
    read = pc.if_else(by_comma & (~by_point | (mark == ",")), comma, point)
    read = text.changed(
        pc.if_else(by_point | by_comma, read, values.distinct.filter(rest)), ~by_point & ~by_comma, _ranges
    )
    return pc.replace_with_mask(numbers, pa.array(rest), read)


def _ranges(values: pa.Array) -> pa.Array:
    """Read 40-49, 65+ or <5. An open end is closed at the greatest age, or at twice the bound if that is more."""
    spelt = text.substitute(pc.utf8_lower(values), *_RANGES)
    found = pc.extract_regex(spelt, r"^(?P<above>>?)(?P<low>\d{1,9})\.\.(?P<below><?)(?P<high>\d{0,9})$")
    above, low, below, high = (part.fill_null("") for part in found.flatten())
    least = whole_numbers(low) + text.lengths(above)
    most = np.where(text.lengths(high) > 0, whole_numbers(high) - text.lengths(below), open_end(least))
    return text.blanked(as_ranges(least, most), text.lengths(low) == 0)


def open_end(low: np.ndarray) -> np.ndarray:
    return np.where(low < OLDEST, OLDEST, 2 * low)


def as_ranges(low: np.ndarray, high: np.ndarray) -> pa.Array:
    """Write whole numbers as ranges: one number where both ends are equal, and nothing where they are out of order."""
    first, last = (pa.array(end).cast(pa.string()) for end in (low, high))
    return text.blanked(pc.if_else(low == high, first, pc.binary_join_element_wise(first, last, "..")), low > high)


def bounds(numbers: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """Return the ends of what `read_numbers` made, with NaN where it is empty."""
    filled = pc.if_else(text.lengths(numbers) > 0, numbers, "nan")
    low, high = (text.substitute(filled, (other, "")).cast(pa.float64()).to_numpy() for other in (r"\.\..*", r".*\.\."))
    return low, high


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
