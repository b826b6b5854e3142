"""What is wrong with each list, in counts and in sentences that hold no record's values."""

from collections.abc import Iterable
from typing import Any

from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.core.study import Role, Study
from linkcount.pipeline.records.parts import Tally
from linkcount.pipeline.records.prepared import FieldQuality, ListQuality, Prepared

WORRYING_SHARE = 0.05
REFUSED_ROWS = 20  # below this, mostly impossible values may be a handful of typing errors


def refuse_unusable(study: Study, tallies: dict[str, Tally]) -> None:
    for name, tally in tallies.items():
        records = tally.rows["records"]
        if not records:
            raise InputError(
                f"list {name!r} ({study.lists[name].path}) has no records. Leave it out, or check the file."
            )
        for field, kind in study.fields.items():
            counts = tally.fields[field]
            if counts["impossible"] >= max(REFUSED_ROWS, records - counts["missing"]):
                raise InputError(
                    f"list {name!r}: {counts['impossible']:,} of the {records:,} values of {field!r} cannot be read as "
                    f"a {kind}. Check its column, its kind and any `calendar` in the study, and `dates` or `missing` "
                    "for this list."
                )
        if tally.rows["blank_records"] == records:
            raise InputError(f"list {name!r} has no value in any compared field. Check its `columns` in the study.")


def profile(tally: Tally, fields: Iterable[str]) -> ListQuality:
    return ListQuality(
        **tally.rows,
        fields={
            field: FieldQuality(**{fact: tally.fields[field][fact] for fact in FieldQuality.model_fields})
            for field in fields
        },
    )


def warnings(prepared: Prepared, short_years: set[tuple[str, str]]) -> list[str]:
    found = [
        f"List {name!r}, column {column!r} has years of two digits. Each was read as the latest such year that is "
        "not in the future."
        for name, column in sorted(short_years)
    ]
    for name, quality in prepared.quality.items():
        if quality.blank_records:
            found.append(
                f"List {name!r} has {quality.blank_records:,} records with no value in any compared field. "
                "They cannot be linked, so each counts as a person of its own."
            )
        for rows, what in (
            (quality.total_rows, "hold a total or a footnote"),
            (quality.header_rows, "repeat the header"),
        ):
            if rows:
                found.append(f"List {name!r}: rows that {what} were not read as records ({rows:,}).")
        for field, counts in quality.fields.items():
            if counts.impossible > WORRYING_SHARE * quality.records:
                found.append(
                    f"List {name!r}: {counts.impossible:,} of the {quality.records:,} values of {field!r} are "
                    "impossible, and were treated as missing."
                )
    return found


def notes(
    dates: dict[str, dict[str, str]], widths: dict[str, dict[str, int]], choices: dict[str, dict[str, Any]]
) -> list[str]:
    """`choices` are the settings that the study left open."""
    return [
        *(
            f"List {source!r} is not UTF-8, and was read as {made['encoding']}. If that is wrong, set `encoding`."
            for source, made in choices.items()
            if not made.get("encoding", "utf").startswith("utf")
        ),
        *(f"The dates of list {source!r} are {made['dates']}." for source, made in choices.items() if "dates" in made),
        *(f"The fields {', '.join(group.values())} are compared as one date, {name}." for name, group in dates.items()),
        *(
            f"List {source!r} lacks the leading zeros that {field} has elsewhere; it was filled to {width} digits."
            for source, some in widths.items()
            for field, width in some.items()
        ),
        *(
            f"List {source!r} codes {field} in a way of its own; {len(labels)} labels were matched to the others."
            for source, made in choices.items()
            for field, labels in made.get("recode", {}).items()
        ),
    ]


def describe_roles(roles: dict[str, Role]) -> str:
    whose = {"own": "The person's own", "relative": "A relative's", "household": "A household's", "event": "An event's"}
    fields = {words: [name for name in roles if roles[name] == role] for role, words in whose.items()}
    return " ".join(f"{words}: {', '.join(names)}." for words, names in fields.items() if names)
