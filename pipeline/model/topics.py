"""What each field is about, from its kind and its role. The classes of the model are stated in these terms."""

from linkcount.pipeline.comparison.scheme import Comparison, Scheme

PERSONAL = "personal"  # see `personal_field`
WHEN = "when"  # the dates or else the ages, but for the personal field
_OWN = {
    "given_name": "given name",
    "family_name": "family name",
    "name": "name",
    "date": "date",
    "number": "age",
    "identifier": "identifier",
}


def _topic(comparison: Comparison, has_event_date: bool) -> str:
    if comparison.role == "relative":
        return "relative"
    if comparison.kind == "category":
        return "category"
    if _is_event_date(comparison):
        return "event date"
    if comparison.role != "own":
        return "family name" if comparison.kind == "family_name" else "place"
    if comparison.kind == "date" and has_event_date:  # the dead of one event share that date, but not a birthday
        return "age"
    return _OWN.get(comparison.kind, "other")


def _is_event_date(comparison: Comparison) -> bool:
    return comparison.role == "event" and comparison.kind in ("date", "number")


def topics_of(scheme: Scheme) -> list[str]:
    has_event_date = any(map(_is_event_date, scheme.comparisons))
    return [_topic(comparison, has_event_date) for comparison in scheme.comparisons]


def personal_field(scheme: Scheme) -> int:
    """The field that best tells relatives apart: the person's own name, or else their date of birth."""
    comparisons = scheme.comparisons
    own = [f for f, comparison in enumerate(comparisons) if comparison.role == "own"]
    for kinds in (("given_name", "name"), ("date",)):
        if found := [f for f in own if comparisons[f].kind in kinds]:
            return found[0]
    return min(range(len(comparisons)), key=lambda f: comparisons[f].chance)


def fields_on(scheme: Scheme, topics: tuple[str, ...]) -> list[int]:
    """The fields on any of these topics, among which may be `PERSONAL` and `WHEN`."""
    found = [f for f, topic in enumerate(topics_of(scheme)) if topic in topics]
    if PERSONAL in topics:
        found.append(personal_field(scheme))
    if WHEN in topics:
        times = fields_on(scheme, ("date", "event date")) or fields_on(scheme, ("age",))
        found += [f for f in times if f != personal_field(scheme)]
    return found
