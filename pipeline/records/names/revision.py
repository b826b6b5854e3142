"""What can be done to names only when every list has been read: one script for all, and the cuts of whole names."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.core.study import Derived, Source, Study
from linkcount.pipeline.core.work import Work
from linkcount.pipeline.records.cleaning import text
from linkcount.pipeline.records.cleaning.normalise import NAME_KINDS
from linkcount.pipeline.records.cleaning.values import Values
from linkcount.pipeline.records.names.cutting import Cutter, KnownParts
from linkcount.pipeline.records.names.lexicon import PREPARED_GENERATIONS
from linkcount.pipeline.records.names.reading import PARTS, first_and_rest
from linkcount.pipeline.records.names.spelling import Speller
from linkcount.pipeline.records.names.words import rewritten
from linkcount.pipeline.records.prepared import Part
from linkcount.pipeline.records.readers.base import cells

NOT_LATIN = "not latin"  # a fact about a field's values
_SAMPLE = 400_000  # records, shared among the lists
_LEAST_SCRIPT = 0.005  # of a field's values; fewer are not worth what the others lose
_LEAST_KNOWN = 30  # records that have their parts
_GENERATION = f" (?:{'|'.join(PREPARED_GENERATIONS)})"
_BEYOND_MAIN = rf"(?:{_GENERATION})?(?:\|.*)?$"

Facts = dict[str, Counter[str]]  # by field


@dataclass(frozen=True)
class WholeName:
    """One list's column of whole names, of which it makes a given and a family name."""

    column: str
    fields: dict[str, str]  # by part

    @property
    def uncut(self) -> str:
        """The column of a part that holds `WholeNames.open` until the names are revised."""
        return f"uncut:{self.fields['family_name']}"


def whole_names(study: Study, source: Source) -> list[WholeName]:
    found: dict[str, dict[str, str]] = {}
    for field, recipe in source.columns.items():
        main = recipe.any[0] if isinstance(recipe, Derived) and recipe.any else recipe
        is_name = study.fields.get(field) in NAME_KINDS and field not in source.recode
        if is_name and isinstance(main, Derived) and main.part in PARTS:
            found.setdefault(str(main.column), {})[str(main.part)] = field
    return [WholeName(column, fields) for column, fields in found.items() if "family_name" in fields]


@dataclass(frozen=True)
class _Revision:
    kinds: dict[str, str]  # by column of a part
    spellers: dict[str, Speller]  # likewise
    cuts: dict[str, list[tuple[WholeName, KnownParts, Cutter | None]]]  # by list; the parts are known as written

    def respelt(self, values: pa.Array, column: str) -> pa.Array:
        return self.spellers[column].respell(values, self.kinds[column]) if column in self.spellers else values

    def apply(self, folder: Folder, part: Part) -> Part:
        """Write the part under a new name, so that the task can run twice."""
        table = folder.read_table(part.file)
        columns = dict(zip(table.column_names, table.columns, strict=True))
        for column in self.spellers.keys() & {f for f in columns if f.startswith("field:")}:
            columns[column] = Values.of(columns[column]).mapped(partial(self.respelt, column=column)).encoded()
        for whole, written, cutter in self.cuts[part.source]:
            uncut = Values.of(columns.pop(whole.uncut))
            if not cutter:
                continue
            given, family = cutter.cut(self.respelt(written.parted(uncut.distinct), whole.uncut))
            made = dict(zip(PARTS, (given, *first_and_rest(given), family), strict=True))
            for name, field in whole.fields.items():
                columns[f"field:{field}"] = _with_main(Values.of(columns[f"field:{field}"]), uncut, made[name])
        table = pa.table(columns)
        file = part.file.replace(".arrow", "-named.arrow")
        folder.write_table(file, table)
        return part.model_copy(update={"file": file, "size": table.nbytes})


def _mains(values: pa.Array) -> pa.Array:
    return rewritten(values, (r"\|.*", ""), (f"{_GENERATION}$", ""))


def _with_main(old: Values, uncut: Values, mains: pa.Array) -> pa.Array:
    """Where a name was uncut, put its new part in place of the old, before any generation and further names."""
    rest = text.substitute(old.distinct, (f"^[^|]*?({_BEYOND_MAIN})", r"\1")).take(old.index)
    new = rewritten(pc.binary_join_element_wise(mains.take(uncut.index), rest, ""), (r"^ \w+", ""))
    return Values.of(pc.if_else(uncut.filled[uncut.index], new, old.plain())).encoded()


def _in_several_scripts(study: Study, records: int, facts: Facts) -> list[list[str]]:
    """The fields to respell, in groups that share their words: all names together, and each text by itself."""
    names = [field for field, kind in study.fields.items() if kind in NAME_KINDS]
    found = []
    for group in [names, *([field] for field, kind in study.fields.items() if kind == "text")]:
        filled = sum(records - facts[field]["missing"] for field in group)
        others = sum(facts[field][NOT_LATIN] for field in group)
        if min(others, filled - others) > _LEAST_SCRIPT * filled:
            found.append(group)
    return found


def _sample_part(folder: Folder, columns: list[str], steps: dict[str, int], part: Part) -> pa.Table:
    table = folder.read_table(part.file)
    table = table.filter(table["uid"].to_numpy() % np.uint64(steps[part.source]) == 0)
    blank = pa.repeat("", len(table))
    found = {name: cells(table, name).fill_null("") if name in table.column_names else blank for name in columns}
    return pa.table({"uid": table["uid"], "source": pa.repeat(part.source, len(table)), **found})


def _word_counts(values: list[pa.Array]) -> Counter[str]:
    counted = pc.value_counts(pc.split_pattern_regex(pa.concat_arrays(values), "[ |]").flatten())
    words, counts = (column.to_pylist() for column in counted.flatten())
    return Counter({word: count for word, count in zip(words, counts, strict=True) if word})


def _known_parts(sample: dict[str, pa.Array], whole: WholeName, revision: _Revision) -> KnownParts:
    is_known = text.lengths(sample[whole.uncut]) == 0
    sides: dict[bool, list[pa.Array]] = {False: [pa.array([""])], True: []}
    for name, field in whole.fields.items():
        values = Values.of(sample[f"field:{field}"].filter(is_known)).mapped(_mains)
        sides[name == "family_name"].append(revision.respelt(values.distinct, f"field:{field}").take(values.index))
    return KnownParts.of(pa.concat_arrays(sides[False]), pa.concat_arrays(sides[True]))


def revise_names(work: Work, parts: list[Part], facts: Facts) -> tuple[list[Part], list[str]]:
    """Return the parts, and a note of what was learnt. `facts` are summed over the lists."""
    study = work.study
    sizes: Counter[str] = Counter()
    for part in parts:
        sizes[part.source] += part.rows
    wholes = {name: whole_names(study, source) for name, source in study.lists.items()}
    groups = _in_several_scripts(study, sizes.total(), facts)
    if not groups and not any(wholes.values()):
        return parts, []
    kinds: dict[str, str] = {f"field:{field}": kind for field, kind in study.fields.items()}
    kinds |= {whole.uncut: "name" for some in wholes.values() for whole in some}
    wanted = [name for name, kind in kinds.items() if kind in NAME_KINDS or [name.removeprefix("field:")] in groups]
    steps = {name: -(-size * len(sizes) // _SAMPLE) for name, size in sizes.items()}
    table = pa.concat_tables(work.map(partial(_sample_part, work.folder, wanted, steps), parts, "sample names"))
    table = table.sort_by("uid")
    sample = {name: table[name].combine_chunks() for name in [*wanted, "source"]}

    as_written = _Revision(kinds, {}, {name: [] for name in wholes})
    revision = replace(as_written, spellers={})
    for group in groups:
        columns = [f"field:{field}" for field in group]
        speller = Speller.learn(_word_counts([sample[column] for column in columns]))
        uncut = [column for column in kinds if column.replace("uncut:", "field:") in columns]
        revision.spellers.update(dict.fromkeys([*columns, *uncut], speller))
    for name, some in wholes.items():
        for whole in some:
            own = sample[whole.uncut].filter(pc.equal(sample["source"], name))
            written = _known_parts(sample, whole, as_written).beside(own)
            known = _known_parts(sample, whole, revision) if groups else written
            own = revision.respelt(written.parted(own), whole.uncut)
            cutter = Cutter.learn(known, own) if known.names >= _LEAST_KNOWN else None
            revision.cuts[name].append((whole, written, cutter))

    changing = [part for part in parts if groups or wholes[part.source]]
    revised = work.map(partial(revision.apply, work.folder), changing, "revise names")
    by_file = {old.file: new for old, new in zip(changing, revised, strict=True)}
    for file in by_file:
        work.folder.remove(file)
    notes = [f"{', '.join(group)}: written in several scripts, and compared in Latin letters." for group in groups]
    return [by_file.get(part.file, part) for part in parts], notes
