"""The task that reads one piece of a list and writes its parts."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.core.study import CODE_KINDS, MAX_FIELD_LENGTH, MAX_LABELS, Source, Study, StudyKind, columns_of
from linkcount.pipeline.records.cleaning import dates, text
from linkcount.pipeline.records.cleaning.conventions import Conventions, Evidence
from linkcount.pipeline.records.cleaning.headings import heading_key
from linkcount.pipeline.records.cleaning.normalise import NAME_KINDS, Normaliser, category_labels
from linkcount.pipeline.records.cleaning.persons import person_hashes
from linkcount.pipeline.records.cleaning.recipes import make_field
from linkcount.pipeline.records.cleaning.several import each_value
from linkcount.pipeline.records.cleaning.values import Values
from linkcount.pipeline.records.collective import people_in_rows
from linkcount.pipeline.records.conditions import banded
from linkcount.pipeline.records.ids import hexadecimal
from linkcount.pipeline.records.names.revision import NOT_LATIN, whole_names
from linkcount.pipeline.records.plan import Piece, part_of_field, recipes
from linkcount.pipeline.records.prepared import PART_ROWS, Part
from linkcount.pipeline.records.readers.base import Rows, cells


@dataclass
class Tally:
    """What a piece, or a whole list, was found to hold."""

    rows: Counter[str] = field(default_factory=Counter)  # records, and the kinds of row that are none
    fields: defaultdict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    labels: dict[str, Counter[str] | None] = field(default_factory=dict)  # by column of a part; None if too many

    def add(self, other: "Tally") -> None:
        self.rows.update(other.rows)
        for name, counts in other.fields.items():
            self.fields[name].update(counts)
        for column, labels in other.labels.items():
            self.add_labels(column, labels)

    def add_labels(self, column: str, labels: Counter[str] | None) -> None:
        mine = self.labels.setdefault(column, Counter())
        if mine is not None:
            mine.update(labels)
            self.labels[column] = mine if labels is not None and len(mine) <= MAX_LABELS else None


@dataclass
class Reading:
    parts: list[Part]
    tally: Tally
    conventions: Conventions


def write_piece(study: Study, folder: Folder, task_bytes: int, job: tuple[int, Piece, Sequence[Evidence]]) -> Reading:
    number, piece, known = job
    source = study.lists[piece.source]
    decimal = source.decimal or ("." if piece.reader.typed and not piece.reader.printed else None)
    conventions = Conventions({"dates": source.dates, "decimal": decimal}, known, epoch_1904=piece.reader.epoch_1904)
    reading = Reading([], Tally(), conventions)
    clean = Normaliser(reading.conventions, source.missing)
    wanted = list(dict.fromkeys(piece.columns.values()))
    ids_as_hex = [piece.columns[name] for name in (source.id, source.person) if name]
    for rows in piece.reader.rows(piece.span, wanted, block_bytes(task_bytes), ids_as_hex):
        reading.tally.rows.update(rows.skipped, records=len(rows.numbers))
        if not len(rows.numbers):
            continue
        ids, columns = _normalise(study, piece, rows, clean, reading.tally)
        uids = text.hashes(ids, piece.source)
        persons = {"person": _persons(source, piece, rows)} if source.person else {}
        size = (
            ids.nbytes
            + uids.nbytes
            + sum(int(one.counts @ (text.lengths(one.distinct) + 4)) for one in columns.values())
        )
        count = min(len(ids), max(-(-len(ids) // PART_ROWS), -(-8 * size // task_bytes)))
        for at in range(count):
            some = slice(len(ids) * at // count, len(ids) * (at + 1) // count)
            table = pa.table(
                {"record_id": ids[some], "uid": uids[some]}
                | {name: one[some] for name, one in persons.items()}
                | {name: one.encoded(some) for name, one in columns.items()}
            )
            file = f"{number}-{len(reading.parts)}.arrow"
            folder.write_table(file, table)
            reading.parts.append(Part(source=piece.source, file=file, rows=len(table), size=table.nbytes))
    reading.conventions.known = ()
    return reading


def block_bytes(task_bytes: int) -> int:
    return max(min(task_bytes // 10, 2**27), 1)


def _normalise(
    study: Study, piece: Piece, rows: Rows, clean: Normaliser, tally: Tally
) -> tuple[pa.Array, dict[str, Values]]:
    """Return the records' ids and the other columns of a part."""
    source = study.lists[piece.source]
    size = len(rows.numbers)
    made = recipes(study, source)
    raw = {
        name: _checked(Values.of(rows.table[piece.columns[name]]), name, piece, rows)
        if name in piece.columns
        else Values.absent(size)
        for name in {column: None for recipe, _ in made.values() for column in columns_of(recipe)}
    }
    values = {}
    content = np.zeros(size, np.uint64)
    any_filled = np.zeros(size, bool)
    for name in sorted(made, key=lambda name: made[name][1] in NAME_KINDS):  # the others show how NA is meant
        recipe, kind = made[name]
        clean.lost.clear()
        one = make_field(recipe, kind, raw, clean) if recipe else Values.absent(size)
        if name in study.fields and not source.id:
            content += _content_hashes(one, kind, " ".join(map(heading_key, columns_of(recipe))))
        values[name] = one = _recoded(one, kind, source, name)
        if name in study.fields:
            tally.fields[name].update(clean.lost, **_facts(one, kind))
            if not any_filled.all():
                any_filled |= one.filled[one.index]
            if kind in ("category", "number"):
                tally.add_labels(f"field:{name}", one.tally(MAX_LABELS))
    tally.rows["blank_records"] += size - int(any_filled.sum())

    columns = {f"field:{name}": values[name] for name in study.fields}
    for whole in whole_names(study, source):
        columns[whole.uncut] = raw[whole.column].replaced(clean.whole_names(raw[whole.column], whole.column).open)
    columns |= {f"rule:{name}": values[name] for name in study.linkage.rule_columns if name not in study.fields}
    for name in study.carried:
        if part := part_of_field(study, name):
            stratum = make_field(part, "category", values, Normaliser(Conventions({}), []))
        elif isinstance(recipe := made[name][0], str) and made[name][1] not in ("date", "number"):
            stratum = _as_written(values[name], raw[recipe], source.recode.get(name, {}))
        else:
            stratum = values[name]
        if starts := (study.population.bands or {}).get(name):
            stratum = banded(stratum, starts, study.fields.get(name) == "date", f"population.bands.{name}")
        columns[f"stratum:{name}"] = stratum
        tally.add_labels(f"stratum:{name}", stratum.tally(MAX_LABELS))
    names = (raw[column] for recipe, kind in made.values() if kind in NAME_KINDS for column in columns_of(recipe))
    columns["people"] = people_in_rows(names, size)
    return _given_ids(source.id, piece, rows) if source.id else hexadecimal(content), columns


def _checked(values: Values, name: str, piece: Piece, rows: Rows) -> Values:
    _check_lengths(values.distinct, values.index, name, piece, rows)
    return values


def _check_lengths(distinct: pa.Array, index: np.ndarray | slice, name: str, piece: Piece, rows: Rows) -> None:
    if text.lengths(distinct).max(initial=0) > MAX_FIELD_LENGTH:
        long = rows.numbers[(pc.utf8_length(distinct).to_numpy() > MAX_FIELD_LENGTH)[index]]
        if len(long):
            raise InputError(
                f"{piece.reader.file}, row {long[0]:,}: column {name!r} is longer than the limit of "
                f"{MAX_FIELD_LENGTH:,} characters. Shorten it, or leave the column out of the study."
            )


def _given_ids(name: str, piece: Piece, rows: Rows) -> pa.Array:
    ids = text.trim(cells(rows.table, piece.columns[name]))
    _check_lengths(ids, slice(None), name, piece, rows)
    if len(blank := rows.numbers[text.lengths(ids) == 0]):
        raise InputError(
            f"list {piece.source!r}: the id column {name!r} is blank in row {blank[0]:,} of {piece.reader.file}. "
            "Give the row an id or remove it, or leave `id` out of the study to have ids made from the records."
        )
    return ids


def _persons(source: Source, piece: Piece, rows: Rows) -> np.ndarray:
    return person_hashes(Values.of(rows.table[piece.columns[str(source.person)]]), piece.source, source.missing)


def _content_hashes(values: Values, kind: StudyKind, salt: str) -> np.ndarray:
    """A missing value adds nothing, so a new, empty column changes no id. Nor do the zeros that Excel drops."""
    spelt = pc.ascii_ltrim(values.distinct, "0") if kind in CODE_KINDS else values.distinct
    return (text.hashes(spelt, salt) * values.filled)[values.index]


def _relabelled(labels: pa.Array, old: pa.Array, new: pa.Array, otherwise: pa.Array) -> pa.Array:
    return pc.coalesce(new.take(pc.index_in(labels, old)), otherwise)


def _recoded(values: Values, kind: StudyKind, source: Source, name: str) -> Values:
    if not (recode := source.recode.get(name)):
        return values
    clean = Normaliser(Conventions({"dates": source.dates, "decimal": "."}), [])
    old, new = (clean(Values.of(pa.array(side)), kind, name).plain() for side in zip(*recode.items(), strict=True))
    relabelled = each_value(values.distinct, lambda labels: _relabelled(labels, old, new, labels))
    return values.replaced(text.blanked(relabelled, ~values.filled))


def _as_written(values: Values, raw: Values, recode: dict[str, str]) -> Values:
    """Keep a stratum's label in the list's own spelling, for the tables that people read."""
    written = text.substitute(text.trim(raw.distinct), (r"\s+", " "), (r"^(\d+)\.0$", r"\1"))
    if recode:
        old = pa.array(list(recode))
        new = pa.array(list(recode.values()))
        written = _relabelled(category_labels(written), category_labels(old), new, written)
    return values.replaced(text.blanked(written, ~values.filled))


def _facts(values: Values, kind: StudyKind) -> dict[str, int]:
    facts = {"missing": values.count(~values.filled)}
    if kind in (*NAME_KINDS, "text"):
        facts[NOT_LATIN] = values.count(~pc.string_is_ascii(values.distinct).to_numpy(zero_copy_only=False))
    if kind == "date":
        facts["partial"] = values.count(text.matches(values.distinct, dates.PARTIAL))
    if kind in CODE_KINDS:  # to find the lists whose leading zeros a spreadsheet dropped
        digits = pc.ascii_is_decimal(values.distinct).to_numpy(zero_copy_only=False)
        widths = np.bincount(text.lengths(values.distinct)[digits], values.counts[digits])
        facts |= {f"digits {width}": int(widths[width]) for width in np.flatnonzero(widths)}
        facts["zero-led"] = values.count(digits & pc.starts_with(values.distinct, "0").to_numpy(zero_copy_only=False))
    return facts
