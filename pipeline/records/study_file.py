"""A study written out as TOML."""

import json
import re
import textwrap
from collections.abc import Iterator, Mapping
from typing import Any, get_args

from linkcount.pipeline.core.study import Role, Study, StudyKind
from linkcount.pipeline.records.prepared import ListQuality, Prepared


def study_toml(study: Study, prepared: Prepared | None = None, comments: Mapping[str, list[str]] | None = None) -> str:
    """Write the study, with what `prepared` found out about the files. Running it gives the same result.

    `comments` go under the headings that their keys name, such as "lists.census"; "" is the top of the file.
    """
    comments = comments or {}
    content = study.model_dump(exclude_none=True)
    if prepared:  # a date that was three fields has its role under each of them
        content["roles"] = {
            name: prepared.roles[prepared.aliases.get(name, name).partition(":")[0]] for name in study.fields
        }
    lines = [*map(_comment, [*comments.get("", ()), *study.notes, *(prepared.notes if prepared else ())])]

    def section(settings: Mapping[str, Any], *steps: str) -> None:
        remarks = [*map(_comment, comments.get(".".join(steps), ()))]
        if settings or remarks:
            lines.extend(["", f"[{'.'.join(map(_key, steps))}]", *remarks])
            lines.extend(f"{_key(key)} = {_value(value, True)}" for key, value in settings.items())

    for name, source in content.pop("lists").items():
        choices = dict(prepared.choices.get(name, {})) if prepared else {}
        # A field that the user recoded keeps that; the next run finds again whatever was matched on top of it.
        recode = choices.pop("recode", {}) | source.pop("recode")
        columns = source.pop("columns")
        section({key: value for key, value in (source | choices).items() if value != []}, "lists", name)
        section(columns, "lists", name, "columns")
        section(recode, "lists", name, "recode")
    for name, settings in content.items():
        section({key: value for key, value in settings.items() if value != []}, name)
    return "\n".join(lines).lstrip() + "\n"


def commented_study(study: Study, prepared: Prepared | None, summary: Mapping[str, Any], obstacle: str | None) -> str:
    """Write the study for a person to edit, with what the stages that have run say of its lists and rules."""
    comments = {
        "": [f"TO MEND FIRST: {obstacle}"] if obstacle else [],
        "fields": [f"Kinds: {', '.join(get_args(StudyKind))}."],
        "roles": [f"Whose fact each field is: {', '.join(get_args(Role))}."],
        "linkage": ['decisions = "decisions.csv"  # pairs decided by hand; see `linkcount review`'],
        "population": ['by = ["sex"]  # estimate each stratum apart', 'model = "Mt"  # else the models are averaged'],
    }
    comments[""] += [f"Warning: {warning}" for warning in summary["warnings"]]
    for name in study.lists:
        comments[f"lists.{name}"] = [
            *(_profile(prepared.quality[name]) if prepared else ()),
            *(() if study.lists[name].person else ["Set `duplicates = false` if no one is on this list twice."]),
        ]
    if priced := summary.get("blocking", {}).get("rules"):
        records = sum(summary["records"].values())
        study = study.model_copy(deep=True)
        study.blocking.rules = [rule["rule"] for rule in priced]
        comments["blocking"] = [
            "Records are compared if they agree on all of one rule. Delete `rules` to have them chosen at each run.",
            *(
                f"{rule['pairs']:>15,} pairs, {rule['pairs'] / records:5.1f} a record: {' + '.join(rule['rule'])}"
                for rule in priced
            ),
        ]
    return study_toml(study, prepared, comments)


def _profile(quality: ListQuality) -> Iterator[str]:
    rows = quality.model_dump(exclude={"fields"})
    yield ", ".join(f"{count:,} {what.replace('_', ' ')}" for what, count in rows.items() if count)
    width = max(map(len, quality.fields))
    for field, counts in quality.fields.items():
        faults = [f"{count:,} {what}" for what, count in counts.model_dump(exclude={"missing"}).items() if count]
        yield f"  {field:<{width}} {1 - counts.missing / quality.records:6.1%} filled  {', '.join(faults)}".rstrip()


def _comment(words: str) -> str:
    lines = textwrap.wrap(re.sub(r"[\x00-\x1f\x7f]", " ", words), 110, subsequent_indent="  ", break_long_words=False)
    return "\n".join(f"# {line}" for line in lines)


def _key(key: str) -> str:
    return key if re.fullmatch(r"[A-Za-z0-9_-]+", key) else _value(key)


def _value(value: Any, outermost: bool = False) -> str:
    if isinstance(value, Mapping):
        return "{ " + ", ".join(f"{_key(key)} = {_value(inner)}" for key, inner in value.items()) + " }"
    if isinstance(value, list | tuple):
        if outermost and value and isinstance(value[0], list | tuple):
            return "[\n" + "".join(f"  {_value(inner)},\n" for inner in value) + "]"
        return f"[{', '.join(map(_value, value))}]"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")  # TOML's scalars are spelt as JSON's
