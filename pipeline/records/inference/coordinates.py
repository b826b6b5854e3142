"""Which columns are a place on the globe."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from linkcount.pipeline.core.study import Derived
from linkcount.pipeline.records.cleaning import text
from linkcount.pipeline.records.cleaning.headings import meaning
from linkcount.pipeline.records.cleaning.locations import degrees
from linkcount.pipeline.records.inference.candidate import Candidate, mean

_FINE_ANGLE = r"^\s*[-+]?\d{1,3}[.,]\d{4,}\s*$|°"
_TWO_ANGLES = r"\d[.,]\d{3}.*\d[.,]\d{3}|°.*°"


def join_coordinates(columns: list[Candidate]) -> tuple[list[Candidate], list[Candidate]]:
    """Return the other columns, and the places."""
    places = [place for column in columns if _share(column, _TWO_ANGLES) > 0.8 and (place := _place(column))]
    used = {place.heading for place in places}
    for latitude, longitude in _pairs(columns):
        if not used & {latitude.heading, longitude.heading} and (place := _place(latitude, longitude)):
            places.append(place)
            used |= {latitude.heading, longitude.heading}
    return [column for column in columns if column.heading not in used], places


def _pairs(columns: list[Candidate]) -> list[tuple[Candidate, Candidate]]:
    """Those that the headings name, and then neighbours that both hold angles to about ten metres."""
    latitudes, longitudes = ([one for one in columns if one.concept == angle] for angle in ("latitude", "longitude"))
    named = [(one, other) for one in latitudes for other in longitudes if _whose(one) == _whose(other)]
    unknown = {one.heading: one for one in columns if one.concept is None and _share(one, _FINE_ANGLE) > 0.8}
    in_file = pairwise(columns[0].sample.columns) if unknown else ()
    neighbours = [(unknown[one], unknown[other]) for one, other in in_file if one in unknown and other in unknown]
    return named + [pair if _reach(pair[0]) <= 90 else pair[::-1] for pair in neighbours]


def _place(first: Candidate, longitude: Candidate | None = None) -> Candidate | None:
    place = replace(first, kind="location", concept="location")
    if longitude:
        recipe = Derived(latitude=first.heading, longitude=longitude.heading)
        place = replace(place, heading="_".join([*sorted(first.qualifiers), "location"]), recipe=recipe)
    return place if place.filled >= 0.7 * first.filled else None


def _whose(column: Candidate) -> tuple[frozenset[str], tuple[str, ...]]:
    return column.qualifiers, meaning(column.heading).rest


def _reach(column: Candidate) -> float:
    return float(np.nanquantile(np.abs(degrees(column.sample.columns[column.heading].distinct)), 0.99))


def _share(column: Candidate, pattern: str) -> float:
    written = column.sample.columns[column.heading]
    if not text.matches(written.distinct[:50], pattern).any():  # most columns are far from it, and some are long
        return 0.0
    return mean(written, text.matches(written.distinct, pattern))
