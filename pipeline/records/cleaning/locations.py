"""Places on the globe as "LATITUDE LONGITUDE", in decimal degrees."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkcount.pipeline.records.cleaning import text

_NUMBER = r"\d+(?:\.\d+)?"
_ANGLE = (
    rf"^(?P<before>[-+NSEWO]?)\s*(?P<degrees>{_NUMBER})"
    rf"(?:[^\d.]+(?P<minutes>{_NUMBER}))?(?:[^\d.]+(?P<seconds>{_NUMBER}))?[^\d.NSEWO]*(?P<after>[NSEWO]?)$"
)
# Each finds the latitude and the longitude in one cell, and parts them with a bar.
_PAIRS = (
    (r"^(?:SRID=\d+;)?POINT\s*Z?\s*\(\s*(\S+)\s+([^\s)]+).*", r"\2|\1"),  # well-known text has the longitude first
    (r"^(?:GEO:|[(\[])\s*|\s*[)\]]$", ""),
    (r"^(\d[^|]*[NS])[\s,;]*(\d[^|]*[EWO])$", r"\1|\2"),
    (r"^([NS][^|]*?)[\s,;]*([EWO][^|]*)$", r"\1|\2"),
    (r"^([-+]?\d+,\d+)[\s,;]+([-+]?\d+,\d+)$", r"\1|\2"),
    (r"^([-+]?\d+\.\d+)°?[\s,;]+([-+]?\d+\.\d+)°?(?:[\s,;]+[-\d.]+){0,2}$", r"\1|\2"),  # perhaps height and accuracy
)


def read_locations(values: pa.Array) -> pa.Array:
    """Read cells that hold both angles."""
    pairs = text.substitute(pc.utf8_upper(values), *_PAIRS)
    pairs = text.blanked(pairs, ~text.matches(pairs, r"\|"))
    latitude, longitude = (degrees(text.substitute(pairs, (other, ""))) for other in (r"\|.*", r".*\|"))
    return as_text(latitude, longitude)


def degrees(values: pa.Array) -> np.ndarray:
    """Read decimal degrees, or degrees, minutes and seconds, with a sign or a compass point. NaN if it is neither."""
    spelt = text.substitute(pc.utf8_upper(values), (",", "."), ("\u2212", "-"))
    found = pc.extract_regex(spelt, _ANGLE)
    before, whole, minutes, seconds, after = (part.fill_null("") for part in found.flatten())
    whole, minutes, seconds = (
        pc.ascii_lpad(part, 1, "0").cast(pa.float64()).to_numpy() for part in (whole, minutes, seconds)
    )
    is_negative = text.among(before, "-SWO") | text.among(after, "SWO")
    is_angle = found.is_valid().to_numpy(zero_copy_only=False) & (minutes < 60) & (seconds <= 60)
    return np.where(is_angle, (whole + minutes / 60 + seconds / 3600) * np.where(is_negative, -1, 1), np.nan)


def as_text(latitude: np.ndarray, longitude: np.ndarray) -> pa.Array:
    """Leave out what is no place, and 0 0, which devices write when they have no fix."""
    is_place = (np.abs(latitude) <= 90) & (np.abs(longitude) <= 180) & ((latitude != 0) | (longitude != 0))
    millionths = (np.rint(np.where(is_place, angle, 0) * 1e6).astype(np.int64) for angle in (latitude, longitude))
    return text.blanked(pc.binary_join_element_wise(*map(_decimal, millionths), " "), ~is_place)


def angles(locations: pa.Array) -> np.ndarray:
    """Return [value, 2] degrees from the text that `as_text` made, with zeros where it is empty."""
    filled = pc.if_else(text.lengths(locations) > 0, locations, "0 0")
    return pc.split_pattern(filled, " ").flatten().cast(pa.float64()).to_numpy().reshape(-1, 2)


def _decimal(millionths: np.ndarray) -> pa.Array:
    digits = pc.ascii_lpad(pa.array(np.abs(millionths)).cast(pa.string()), 7, "0")
    pointed = pc.binary_replace_slice(digits, -6, -6, ".")
    return pc.binary_join_element_wise(pc.if_else(millionths < 0, "-", ""), pointed, "")
