"""Whose fact each field is. The study says, or else the headings, or else the records that share it."""

from collections.abc import Callable, Mapping

import pyarrow as pa

from linkcount.pipeline.core.study import Kind, Role, Study, columns_of, usual_role
from linkcount.pipeline.records.cleaning.headings import Meaning, meaning
from linkcount.pipeline.records.cleaning.normalise import NAME_KINDS
from linkcount.pipeline.records.role_evidence import RoleEvidence

_RELATIVES = {"mother", "father", "spouse"}
_OWN = ("sex", "age", "occupation", "email", "national_id", "middle_name", "suffix")
_PLACES = ("street", "address", "city", "district", "region", "country", "place", "postcode")


def infer_roles(
    study: Study, fields: Mapping[str, Kind], aliases: Mapping[str, str], draw: Callable[[], pa.Table], total: int
) -> dict[str, Role]:
    """`draw` gives a sample of the `total` records. It is called only if the headings leave a role open."""
    stated = {aliases.get(name, name).partition(":")[0]: role for name, role in study.roles.items()}
    roles = {name: stated.get(name) or _by_heading(kind, _meanings(study, name)) for name, kind in fields.items()}
    records = RoleEvidence(fields, draw, total)
    personal = _settle_names(roles, records)
    for name in (name for name, kind in fields.items() if kind == "date" and not roles[name]):
        is_event = records.is_beside_an_age(name) or records.is_shared_by_groups(name, personal)
        roles[name] = "event" if is_event else "own"
    shared: Role = "event" if "event" in roles.values() else "household"
    for name in (name for name, kind in fields.items() if kind == "category" and not roles[name]):
        roles[name] = shared if personal and records.is_shared_by_groups(name, personal) else "own"
    return {name: role or usual_role(fields[name]) for name, role in roles.items()}


def _meanings(study: Study, field: str) -> list[Meaning]:
    columns = [columns_of(source.columns.get(field, field)) for source in study.lists.values()]
    return [meaning(heading) for heading in (field, *(some[0] for some in columns if len(some) == 1))]


def _by_heading(kind: Kind, meanings: list[Meaning]) -> Role | None:
    """The field's name speaks first, and then its columns' headings."""
    for sense in meanings:
        if sense.qualifiers & _RELATIVES or ("other" in sense.qualifiers and kind in NAME_KINDS):
            return "relative"
        if "death" in sense.qualifiers and sense.concept != "age":
            return "event"
        if sense.concept in _PLACES:
            return "household"
        if sense.concept in _OWN or "birth" in sense.qualifiers or (kind in NAME_KINDS and sense.exact):
            return "own" if kind != "text" else None
    return None


def _settle_names(roles: dict[str, Role | None], records: RoleEvidence) -> str | None:
    """Give each name a role, and return the one that tells relatives apart."""
    kinds = records.kinds
    given = [name for name in roles if kinds[name] in ("given_name", "name") and roles[name] in (None, "own")]
    personal = next((name for name in given if roles[name]), given[0] if given else None)
    if personal and not roles[personal] and len(given) > 1:
        personal = max(given, key=lambda name: records.ownness(name, given))
    for name in (name for name in given if not roles[name]):
        is_other = personal and name != personal and records.is_anothers(name, personal)
        roles[name] = "relative" if is_other else "own"
    families = [name for name in roles if kinds[name] == "family_name" and roles[name] != "relative"]
    others = [name for name in roles if kinds[name] == "given_name" and roles[name] == "relative"]
    for name in (name for name in families if not roles[name]):
        goes_with = len(families) > 1 and any(records.are_blank_together(name, other) for other in others)
        roles[name] = "relative" if goes_with else "own"
    return personal
