"""From the lists' files to a study."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, get_args

from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.core.study import (
    MAX_LISTS,
    Derived,
    Kind,
    Recipe,
    Role,
    Source,
    Study,
    StudyKind,
    absolute,
    columns_of,
    compared_as,
    make_study,
)
from linkcount.pipeline.records.cleaning.headings import heading_key, meaning
from linkcount.pipeline.records.cleaning.normalise import NAME_KINDS
from linkcount.pipeline.records.frames import is_path, save_frames
from linkcount.pipeline.records.inference.candidate import Group
from linkcount.pipeline.records.inference.correspond import correspond
from linkcount.pipeline.records.inference.kinds import candidates, id_column
from linkcount.pipeline.records.inference.left_out import LeftOut, sentences, unused
from linkcount.pipeline.records.inference.matching_rows import with_matching_rows
from linkcount.pipeline.records.inference.name_fields import name_fields
from linkcount.pipeline.records.inference.person import person_column
from linkcount.pipeline.records.inference.redundancy import useful
from linkcount.pipeline.records.inference.reshape import reshape
from linkcount.pipeline.records.inference.sample import Sample, take_sample
from linkcount.pipeline.records.inference.settle import settle_kinds
from linkcount.pipeline.records.inference.verify import verify
from linkcount.pipeline.records.readers.endings import stem, steps


def infer_study(sources: Mapping[str, Any] | Sequence[Any], folder: Folder | None = None) -> Study:
    """Work out a study from paths, or from paths and frames by name. Its `notes` say what was decided.

    Frames are saved under `folder`.
    """
    if len(sources) > MAX_LISTS or not sources:
        raise InputError(
            f"There are {len(sources)} lists; give 1 to {MAX_LISTS}. Files that make up one list go in one folder."
        )
    paths = save_frames(sources if isinstance(sources, Mapping) else _named(sources), folder)
    samples = [take_sample(name, path) for name, path in sorted(paths.items())]
    left_out: LeftOut = {}
    groups = _proposed(samples, left_out)
    if enlarged := with_matching_rows(samples, groups, paths):
        samples = enlarged
        left_out.clear()
        groups = _proposed(samples, left_out)
    groups, sure = verify(groups, left_out)
    groups = name_fields(groups)  # with the columns that only the sure matches matched
    groups = settle_kinds(useful(groups, len(samples), left_out), sure)
    for sample in samples:
        if not any(sample.name in group for group in groups):
            raise InputError(
                f"list {sample.name!r} has no column that can be compared{' with another list' * (len(samples) > 1)}. "
                f"{' '.join(sentences(left_out))} Write a study that says which columns correspond."
            )

    fields: dict[str, Group] = {}
    for group in sorted(groups, key=_position):
        name = _name(group)
        while heading_key(name) in map(heading_key, fields):
            name += "_2"
        fields[name] = group
    lists = {sample.name: _source(sample, paths[sample.name], fields) for sample in samples}
    study = make_study(
        {
            "lists": {name: lists[name] for name in paths},
            "fields": {name: _kind(group) for name, group in fields.items()},
            "roles": {name: role for name, group in fields.items() if (role := _role(group))},
        }
    )
    study.notes = [
        *(_describe_list(sample, study.lists[sample.name]) for sample in samples),
        *_describe_fields(study),
        *sentences(unused(left_out, samples, study)),
    ]
    return study


def _proposed(samples: list[Sample], left_out: LeftOut) -> list[Group]:
    """Return the fields that headings and values suggest."""
    return reshape(name_fields(correspond({sample.name: candidates(sample, left_out) for sample in samples})))


def _named(sources: Sequence[Any]) -> dict[str, Any]:
    """Name each list by its file's stem, and by its folder too where stems are the same."""
    paths = [absolute(source) if is_path(source) else None for source in sources]
    names = [stem(path) if path else f"list{at}" for at, path in enumerate(paths, 1)]
    names = [
        f"{steps(path)[-2]}_{name}" if path and names.count(name) > 1 else name
        for name, path in zip(names, paths, strict=True)
    ]
    for name, count in Counter(names).items():
        if count > 1:
            raise InputError(f"Two files would both be the list {name!r}. Rename one, or name the lists in a study.")
    return dict(zip(names, sources, strict=True))


def _kind(group: Group) -> StudyKind:
    """Believe a heading before values alone, and then the most rows. Numbers must be numbers in every list."""
    if any(column.kind == "phone" for column in group.values()):
        return "phone"
    columns = [column for column in group.values() if column.kind != "number"] or list(group.values())
    best = max(columns, key=lambda column: (column.concept is not None, column.filled))
    return "identifier" if (best.kind, best.concept) == ("code", "national_id") and not best.qualifiers else best.kind


def _role(group: Group) -> Role | None:
    """Return a role that the values or the neighbouring columns have shown. The rest are left to the prepare stage."""
    columns = group.values()
    if all(column.kind in NAME_KINDS and "other" in column.qualifiers for column in columns):
        return "relative"
    return (
        "own" if all(column.concept == "email" and not column.qualifiers - {"mailing"} for column in columns) else None
    )


def _position(group: Group) -> tuple[int, bool, str]:
    """By kind, with a person's own first name, surname and birth date ahead of the others of their kind."""
    lesser = any(column.concept == "middle_name" or column.qualifiers - {"birth"} for column in group.values())
    return get_args(Kind).index(compared_as(_kind(group))), lesser, heading_key(_name(group))


def _name(group: Group) -> str:
    """Take the heading that most lists use, preferring one that means something."""
    keys = Counter(heading_key(column.heading) for column in group.values())
    columns = [group[name] for name in sorted(group)]
    best = max(
        columns, key=lambda one: (" + " not in one.heading, meaning(one.heading).exact, keys[heading_key(one.heading)])
    )
    return " ".join(best.heading.replace(":", " ").split()) or "field"


def _source(sample: Sample, path: str, fields: dict[str, Group]) -> dict[str, Any]:
    recipes: dict[str, Recipe] = {
        name: group[sample.name].recipe if sample.name in group else [] for name, group in fields.items()
    }
    columns = {name: recipe for name, recipe in recipes.items() if recipe != name}
    person = person_column(sample, list(fields.values()))
    orders = {group[sample.name].dates for group in fields.values() if sample.name in group} - {None}
    dates = orders.pop() if len(orders) == 1 else None
    return {"path": path, "id": id_column(sample), "person": person, "dates": dates, "columns": columns}


def _describe_list(sample: Sample, source: Source) -> str:
    choices = sample.reader.choices
    column = id_column(sample)
    facts = [f"its ids are in {column!r}" if column else "it has no id column, so ids are made from the records"]
    if source.person:
        facts.append(f"rows with the same {source.person!r} are one person")
    if source.dates:
        facts.append(f"its dates are {source.dates}")
    if "sheet" in choices:
        facts.append(f"it is on sheet {choices['sheet']!r}")
    if (row := choices.get("header_row", 1)) != 1:
        facts.append(f"its header is row {row}" if row else "it has no header")
    return f"List {sample.name!r}: {'; '.join(facts)}."


def _describe_fields(study: Study) -> list[str]:
    notes = [f"Comparing {', '.join(f'{name} ({kind})' for name, kind in study.fields.items())}."]
    for name, source in study.lists.items():
        if source.columns:
            made = "; ".join(f"{field} is {_origin(recipe)}" for field, recipe in source.columns.items())
            notes.append(f"In list {name!r}, {made}.")
    return notes


def _origin(recipe: Recipe) -> str:
    if not isinstance(recipe, Derived):
        return " + ".join(columns_of(recipe)) or "absent"
    if recipe.any:
        return " or ".join(map(_origin, recipe.any))
    made = (" less " if recipe.age else " + ").join(columns_of(recipe))
    settings = recipe.model_dump(exclude_none=True, include={"calendar", "separator", "country_code"})
    how = "".join(f" ({key.replace('_', ' ')} {value!r})" for key, value in settings.items())
    return (f"the {recipe.part.replace('_', ' ')} in {made}" if recipe.part else made) + how
