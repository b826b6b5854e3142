"""Set apart the further names that a cell holds in brackets, in quotes, or after a word such as "alias"."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from linkcount.pipeline.records.cleaning import text
from linkcount.pipeline.records.names import lexicon
from linkcount.pipeline.records.names.tidy import tidy
from linkcount.pipeline.records.names.words import empty_like

_BRACKETS = r"""[(\[（]([^()\[\]（）]*)(?:[)\]）]|$)|["“„«]([^"“”„«»]*)["”“»]|(?<!\S)'(\w{2,})'(?!\w)"""
_ALIAS = re.compile(rf"(?:^|[\s,])(?:{lexicon.ALIAS_MARKERS})[\s:]+(?=\S)", re.IGNORECASE)
_FORMER = re.compile(rf"(?:^|[\s,])(?:{lexicon.FORMER_MARKERS})[\s:]+(?=\S)", re.IGNORECASE)
_MARKED = rf"""(?i)[(\[（"“„«]| '|[\s,](?:{lexicon.ALIAS_MARKERS}|{lexicon.FORMER_MARKERS})[\s:]"""


def _set_apart(written: str) -> tuple[str, str, str]:
    """Return the name itself, an alias and a former family name."""
    aside = [found.group(found.lastindex or 0) for found in re.finditer(_BRACKETS, written)]
    name = re.sub(_BRACKETS, " ", written) + " ."  # the point lets a marker whose name was quoted match
    aliases: list[str] = []
    formers: list[str] = []
    for marker, found in ((_FORMER, formers), (_ALIAS, aliases)):
        if (at := marker.search(name)) and name[: at.start()].strip():
            found.append(name[at.end() :])
            name = name[: at.start()]
    for piece in aside:
        if piece.strip(" .").lower() in lexicon.GENERATIONS:
            name += f" {piece}"
        elif at := _FORMER.match(piece):
            formers.append(piece[at.end() :])
        elif not piece.startswith("of "):  # a place, to tell namesakes apart
            aliases.append(_ALIAS.sub(" ", piece))
    alias, former = (next((one for one in found if one.strip(" .")), "") for found in (aliases, formers))
    return (name, alias, former) if name.strip(" .") else (alias or former, "", "")


def without_asides(written: pa.Array, words: pa.Array) -> tuple[pa.Array, pa.Array, pa.Array, pa.Array]:
    """Return each name as written and as folded words, and then its alias and its former name, folded."""
    is_marked = text.matches(written, _MARKED)
    nothing = empty_like(written)
    if not is_marked.any():
        return written, words, nothing, nothing
    name, alias, former = map(pa.array, zip(*map(_set_apart, written.filter(is_marked).to_pylist()), strict=True))
    further = (tidy(text.words(one), "given_name")[0] for one in (alias, former))
    changes = zip((written, words, nothing, nothing), (name, text.words(name), *further), strict=True)
    return tuple(pc.replace_with_mask(old, pa.array(is_marked), new) for old, new in changes)  # type: ignore[return-value]
