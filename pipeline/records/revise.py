"""Changes to the parts that can be decided only when every list has been read."""

from collections import Counter
from dataclasses import dataclass, field
from functools import partial
from typing import get_args

import pyarrow as pa
import pyarrow.compute as pc

from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.core.study import CODE_KINDS, MAX_LABELS, Study, StudyKind
from linkcount.pipeline.core.work import Work
from linkcount.pipeline.records.cleaning import codings, dates, text
from linkcount.pipeline.records.cleaning.numbers import whole_numbers
from linkcount.pipeline.records.cleaning.split_dates import ROLES, date_groups
from linkcount.pipeline.records.cleaning.values import Values
from linkcount.pipeline.records.cross_tables import CrossTables
from linkcount.pipeline.records.ids import number_repeats
from linkcount.pipeline.records.parts import Tally
from linkcount.pipeline.records.prepared import Part


@dataclass
class Revision:
    """For one list."""

    labels: dict[str, dict[str, str]] = field(default_factory=dict)  # by column of a part
    widths: dict[str, int] = field(default_factory=dict)  # of codes whose leading zeros come back
    dates: dict[str, dict[str, str]] = field(default_factory=dict)  # for each new date, its fields by role

    def __bool__(self) -> bool:
        return bool(self.labels or self.widths or self.dates)


def split_dates(study: Study, tallies: dict[str, Tally]) -> dict[str, dict[str, str]]:
    """Name the dates that the study lists as three number fields."""
    total = Tally()
    for tally in tallies.values():
        total.add(tally)
    counts: dict[str, Counter[str]] = {
        name: total.labels.get(f"field:{name}") or Counter() for name, kind in study.fields.items() if kind == "number"
    }
    found: dict[str, dict[str, str]] = {}
    for event, group in date_groups(counts).items():
        name = f"{event}_date" if event else "date"
        while name in study.fields or name in found:
            name += "_"
        if len(group) == 3:
            found[name] = group
    return found


def lost_zeros(study: Study, tallies: dict[str, Tally]) -> dict[str, dict[str, int]]:
    """Find the lists that write 01252 as 1252, by comparing them with a list that has such codes at one width."""
    widths: dict[str, dict[str, int]] = {source: {} for source in tallies}
    for name in (name for name, kind in study.fields.items() if kind in CODE_KINDS):
        facts = {source: tally.fields[name] for source, tally in tallies.items()}
        digits = sum((one for one in facts.values() if one["zero-led"]), Counter[str]())
        by_width = {int(fact.split()[1]): rows for fact, rows in digits.items() if fact.startswith("digits")}
        width = max(sorted(by_width), key=by_width.__getitem__, default=0)
        if width and by_width[width] >= 0.8 * sum(by_width.values()):
            for source, one in facts.items():
                if not one["zero-led"] and any(one[f"digits {shorter}"] for shorter in range(width)):
                    widths[source][name] = width
    return widths


def relabel(
    work: Work, parts: list[Part], tallies: dict[str, Tally], revisions: dict[str, Revision]
) -> dict[str, dict[str, dict[str, str]]]:
    """Add one coding of each category and one spelling of each stratum. Return the recodings, by list and field."""
    study = work.study
    recodes: dict[str, dict[str, dict[str, str]]] = {source: {} for source in tallies}
    by_kind = sorted(study.fields, key=lambda name: (get_args(StudyKind).index(study.fields[name]), name))
    cross = CrossTables(work, parts, by_kind)
    for name in dict.fromkeys([*(name for name, kind in study.fields.items() if kind == "category"), *study.carried]):
        column = f"stratum:{name}" if name in study.carried else f"field:{name}"
        written = {source: tally.labels.get(column, Counter()) for source, tally in tallies.items()}
        if any(labels is None for labels in written.values()):
            if name in study.carried:
                raise InputError(f"The column {name!r} has more labels than the limit of {MAX_LABELS:,}. Group them.")
            continue
        if study.fields.get(name) in ("date", "number") or (name.partition(":")[0] in study.fields and ":" in name):
            continue
        if name in (study.population.bands or ()):
            continue
        folded = {
            source: dict(zip(labels or (), codings.fold(list(labels or ())), strict=True))
            for source, labels in written.items()
        }
        counts: dict[str, Counter[str]] = {source: Counter() for source in tallies}
        spellings: Counter[tuple[str, str]] = Counter()
        for source, labels in written.items():
            for label, rows in (labels or {}).items():
                counts[source][folded[source][label]] += rows
                spellings[folded[source][label], label] += rows
        shown = {key: label for (key, label), _ in sorted(spellings.items(), key=lambda item: (item[1], item[0]))}

        changes, unmatched = codings.align(name, dict(counts), partial(cross, column), name not in study.carried)
        for source in unmatched if name in study.fields else ():
            work.warnings.append(
                f"List {source!r} has almost no value of {name!r} in common with the other lists. If it codes the "
                f"same thing differently, say how under `recode.{name}` for that list in the study."
            )
        for source, revision in revisions.items():
            change = changes.get(source, {})
            if change:
                recodes[source][name] = {old: shown.get(new, new) for old, new in sorted(change.items())}
                if study.fields.get(name) == "category":
                    revision.labels[f"field:{name}"] = change
                    lost = sum(counts[source][old] for old, new in change.items() if not new)
                    tallies[source].fields[name].update(missing=lost, unknown=lost)
            respelt = {label: shown.get(new := change.get(key, key), new) for label, key in folded[source].items()}
            if name in study.carried and any(old != new for old, new in respelt.items()):
                revision.labels[column] = respelt
    return recodes


def revise_part(
    folder: Folder, scratch: Folder, buckets: int, job: tuple[int, Part, Revision, bool]
) -> tuple[Part, dict[str, Counter[str]]]:
    """Write the part under a new name, so that the task can run twice. Also return counts of the new dates."""
    number, part, revision, has_repeats = job
    table = folder.read_table(part.file)
    if has_repeats:
        table = number_repeats(table, part.source, scratch, buckets, number)
    columns = dict(zip(table.column_names, table.columns, strict=True))
    for column, change in revision.labels.items():
        values = Values.of(columns[column])
        columns[column] = values.replaced(
            pa.array([change.get(one, one) for one in values.distinct.to_pylist()])
        ).encoded()
    for name, width in revision.widths.items():
        codes = Values.of(columns[f"field:{name}"])
        padded = pc.if_else(
            pc.ascii_is_decimal(codes.distinct), pc.ascii_lpad(codes.distinct, width, "0"), codes.distinct
        )
        columns[f"field:{name}"] = codes.replaced(padded).encoded()
    facts = {}
    for name, group in revision.dates.items():
        split = (Values.of(columns.pop(f"field:{group[role]}")) for role in ROLES)
        whole, impossible = dates.from_parts(*(whole_numbers(one.distinct)[one.index] for one in split))
        spelt = dates.as_text(whole)
        columns[f"field:{name}"] = Values.of(spelt).encoded()
        partly = text.matches(spelt, dates.PARTIAL)
        facts[name] = Counter(
            missing=int((whole == 0).sum()), impossible=int(impossible.sum()), partial=int(partly.sum())
        )
    table = pa.table(columns)
    file = part.file.replace(".arrow", "-revised.arrow")
    folder.write_table(file, table)
    return part.model_copy(update={"file": file, "size": table.nbytes}), facts
