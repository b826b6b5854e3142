"""What a reader must know of how the records were counted, as warnings. They hold no label."""

from typing import Any

WORTH_TELLING = 0.01  # of the records


def notes(counting: dict[str, Any], records: int) -> list[str]:
    def total(key: str, *reasons: str) -> int:
        return sum(row[key] for row in counting["left_out"] if row["reason"] in reasons)

    told = []
    for name, gaps in counting["gaps"].items():
        for column, labels in gaps.items():
            told.append(
                f"List {name!r} does not reach {len(labels):,} of the values of {column!r}. That is allowed for."
            )
    if counting["unreached"]:
        told.append(
            f"No list reaches {len(counting['unreached']):,} of the combinations of dates and places, so the estimate "
            "leaves their people out."
        )
    for one in counting["copies"]:
        finding = (
            f"List {one['list']!r} copies records from {one['of']!r}."
            if one["direction_known"]
            else f"One of the lists {one['list']!r} and {one['of']!r} copies records from the other."
        )
        told.append(f"{finding} A copy is not counted as a second sighting.")
    if (vague := total("records", "nameless", "too_few_values")) >= WORTH_TELLING * records:
        told.append(
            f"{vague:,} records are too vague to link, and are not counted as people seen. The estimate includes their "
            "people as far as they resemble those whom the lists do name."
        )
    if rows := total("records", "several_people"):
        told.append(
            f"{rows:,} rows each stand for several people, at least {total('people', 'several_people'):,} in all. They "
            "cannot be linked, and are not counted as people seen."
        )
    for one in counting["labels"]:
        if one["blank"] >= WORTH_TELLING * records:
            told.append(f"{one['column']!r} is blank for {one['blank']:,} people, and was imputed.")
    return told
