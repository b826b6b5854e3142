"""A study written out as TOML."""

import json
import re
from collections.abc import Mapping
from typing import Any

from pipeline.prepare.prepared import Prepared
from pipeline.study import Study


def study_toml(study: Study, prepared: Prepared | None = None, comments: Mapping[str, list[str]] | None = None) -> str:
    """Write the study, with what `prepared` found out about the files. Running it gives the same result.

    `comments` go under the headings that their keys name, such as "lists.census"; "" is the top of the file.
    """
    comments = comments or {}
    content = study.model_dump(exclude_none=True)
    lines = [*map(_comment, [*comments.get("", ()), *study.notes, *(prepared.notes if prepared else ())])]

    def section(settings: Mapping[str, Any], *steps: str) -> None:
        remarks = [*map(_comment, comments.get(".".join(steps), ()))]
        if settings or remarks:
            lines.extend(["", f"[{'.'.join(map(_key, steps))}]", *remarks])
            lines.extend(f"{_key(key)} = {_value(value, True)}" for key, value in settings.items())

    for name, source in content.pop("lists").items():
        choices = dict(prepared.choices.get(name, {})) if prepared else {}
        recode = choices.pop("recode", {}) | source.pop("recode")  # the next run finds again what a user's leaves open
        columns = source.pop("columns")
        section({key: value for key, value in (source | choices).items() if value != []}, "lists", name)
        section(columns, "lists", name, "columns")
        section(recode, "lists", name, "recode")
    for name, settings in content.items():
        section(settings, name)
    return "\n".join(lines).lstrip() + "\n"


def _comment(words: str) -> str:
    return "# " + re.sub(r"[\x00-\x1f\x7f]", " ", words)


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
