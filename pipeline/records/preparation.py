"""Read every list once, then settle what needed all of them to be read."""

from collections import Counter, defaultdict
from dataclasses import replace
from functools import partial
from typing import Any, get_args

from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.core.study import Kind, Study, compared_as
from linkcount.pipeline.core.work import Work
from linkcount.pipeline.records import quality, revise
from linkcount.pipeline.records.cleaning.conventions import (
    SHORT_YEAR,
    UNDECIDED,
    Evidence,
    columns_with,
    decide,
    is_disputed,
)
from linkcount.pipeline.records.cleaning.headings import heading_key
from linkcount.pipeline.records.cleaning.normalise import NAME_KINDS
from linkcount.pipeline.records.column_checks import check_columns
from linkcount.pipeline.records.extracts import reading_extracts, save_extracts
from linkcount.pipeline.records.ids import find_repeats
from linkcount.pipeline.records.names.revision import revise_names
from linkcount.pipeline.records.parts import Reading, Tally, block_bytes, write_piece
from linkcount.pipeline.records.plan import Piece, cut, open_lists
from linkcount.pipeline.records.prepared import Part, Prepared
from linkcount.pipeline.records.readers import guessing_first
from linkcount.pipeline.records.readers.base import Reader
from linkcount.pipeline.records.readers.files import find_files
from linkcount.pipeline.records.readers.list_file import File
from linkcount.pipeline.records.readers.several import Several
from linkcount.pipeline.records.roles import infer_roles
from linkcount.pipeline.records.sample import sample_fields

SMALLEST_SPAN = 2**23
_REMEDIES = {
    "dates": 'its dates can be read day first or month first. Set `dates = "day-first"` or `"month-first"`',
    "decimal": 'a point or comma in its numbers can mark decimals or thousands. Set `decimal = "."` or `","`',
}


def prepare_lists(work: Work) -> Prepared:
    """Write the parts into the folder of `work`."""
    save_extracts(work.study, work.folder)
    work = replace(work, study=reading_extracts(work.study, work.folder))
    files = {name: find_files(source.path) for name, source in work.study.lists.items()}
    identities = {name: [file.identity() for file in some] for name, some in files.items()}
    return guessing_first(partial(_prepare, work, identities), files.values())


def _prepare(work: Work, files: dict[str, list[list[Any]]], guess: bool) -> Prepared:
    study = work.study
    if not guess:  # clear what the first go left
        work.scratch.remove()
        for name in work.folder.names():
            if name.endswith(".arrow"):
                work.folder.remove(name)
    readers = open_lists(study, sorted(study.lists), work.map, guess)
    warnings = check_columns(study, readers)
    pieces = _cut(work, readers, guess)
    readings = _read(work, pieces)
    tallies = {name: Tally() for name in sorted(study.lists)}
    for piece, reading in zip(pieces, readings, strict=True):
        tallies[piece.source].add(reading.tally)
    quality.refuse_unusable(study, tallies)
    parts = [part for reading in readings for part in reading.parts]
    origins = [piece for piece, reading in zip(pieces, readings, strict=True) for _ in reading.parts]
    buckets, with_repeats = find_repeats(work, parts, origins)

    facts = {name: sum((tally.fields[name] for tally in tallies.values()), Counter[str]()) for name in study.fields}
    parts, name_notes = revise_names(work, parts, facts)
    joined = revise.split_dates(study, tallies)
    widths = revise.lost_zeros(study, tallies)
    revisions = {name: revise.Revision(widths=widths[name], dates=joined) for name in tallies}
    recodes = revise.relabel(work, parts, tallies, revisions)
    parts = _revise(work, parts, revisions, buckets, with_repeats, tallies)

    aliases = {field: f"{name}:{role}" for name, group in joined.items() for role, field in group.items()}
    fields = _compared_fields(study, aliases)
    records = {name: tally.rows["records"] for name, tally in tallies.items()}
    draw = partial(sample_fields, work.folder, parts, list(fields), work.map)
    roles = infer_roles(study, fields, aliases, draw, sum(records.values()))
    # Of two fields of one kind, the person's own comes first.
    fields = dict(
        sorted(fields.items(), key=lambda field: (get_args(Kind).index(field[1]), roles[field[0]] == "relative"))
    )
    choices = {name: _choices(study, name, pieces, readings, recodes[name]) for name in tallies}
    prepared = Prepared(
        records=records,
        fields=fields,
        roles={name: roles[name] for name in fields},
        parts=parts,
        aliases=aliases,
        quality={name: quality.profile(tally, fields) for name, tally in tallies.items()},
        choices=choices,
        files=files,
        notes=[*quality.notes(joined, widths, choices), *name_notes, quality.describe_roles(roles)],
    )
    by_list = _evidence(pieces, readings)[1]
    short_years = {(name, column) for name, seen in by_list.items() for column in columns_with(SHORT_YEAR, seen)}
    work.warnings += warnings + quality.warnings(prepared, short_years)
    return prepared


def _compared_fields(study: Study, aliases: dict[str, str]) -> dict[str, Kind]:
    """Put the fields in an order of their own, since the fit breaks ties by it. Names keep the study's order."""
    fields = {
        aliases.get(name, name).partition(":")[0]: "date" if name in aliases else compared_as(kind)
        for name, kind in study.fields.items()
    }

    def position(name: str) -> tuple[int, str]:
        return get_args(Kind).index(fields[name]), "" if fields[name] in NAME_KINDS else heading_key(name)

    return {name: fields[name] for name in sorted(fields, key=position)}


def _cut(work: Work, readers: dict[str, list[Reader]], guess: bool) -> list[Piece]:
    total = sum(reader.file.size for some in readers.values() for reader in some)
    size = min(max(total // (2 * work.workers), SMALLEST_SPAN), block_bytes(work.task_bytes) // 2 + 1)
    return [piece for name, some in readers.items() for piece in cut(work.study, name, some, size, work.map, guess)]


def _read(work: Work, pieces: list[Piece]) -> list[Reading]:
    task = partial(write_piece, work.study, work.folder, work.task_bytes)
    readings = work.map(task, [(number, piece, ()) for number, piece in enumerate(pieces)], "read")

    by_file, by_list = _evidence(pieces, readings)
    for name in {piece.source for piece in pieces if isinstance(piece.reader, Several)}:
        if is_disputed(by_list[name]):
            raise InputError(f"The files of list {name!r} may differ in how they write dates or numbers.")
    mistaken = []
    for number, (piece, reading) in enumerate(zip(pieces, readings, strict=True)):
        known = (by_file[piece.source, piece.reader.file], by_list[piece.source])
        if any(decide(question, column, *known) != answer for question, column, answer in reading.conventions.answers):
            mistaken.append((number, piece, known))
    corrected = work.map(task, mistaken, "read again") if mistaken else []
    for (number, _, _), reading in zip(mistaken, corrected, strict=True):
        for part in readings[number].parts[len(reading.parts) :]:
            work.folder.remove(part.file)
        readings[number] = reading

    for (name, file), seen in _evidence(pieces, readings)[0].items():
        for question, remedy in _REMEDIES.items():
            for column in columns_with(f"{UNDECIDED} {question}", seen):
                raise InputError(
                    f"list {name!r}, column {column!r} of {file} is ambiguous: {remedy} for this list in the study "
                    "(`linkcount init` prints one)."
                )
    return readings


def _evidence(
    pieces: list[Piece], readings: list[Reading]
) -> tuple[dict[tuple[str, File], Evidence], dict[str, Evidence]]:
    """Add up what the tasks saw, by file and by list."""
    by_file: defaultdict[tuple[str, File], Evidence] = defaultdict(Counter)
    by_list: defaultdict[str, Evidence] = defaultdict(Counter)
    for piece, reading in zip(pieces, readings, strict=True):
        by_file[piece.source, piece.reader.file].update(reading.conventions.seen)
        by_list[piece.source].update(reading.conventions.seen)
    return by_file, by_list


def _revise(
    work: Work,
    parts: list[Part],
    revisions: dict[str, revise.Revision],
    buckets: int,
    with_repeats: set[int],
    tallies: dict[str, Tally],
) -> list[Part]:
    jobs = [(number, part, revisions[part.source], number in with_repeats) for number, part in enumerate(parts)]
    jobs = [job for job in jobs if job[2] or job[3]]
    revised = work.map(partial(revise.revise_part, work.folder, work.scratch, buckets), jobs, "revise") if jobs else []
    parts = list(parts)
    for (number, old, _, _), (part, facts) in zip(jobs, revised, strict=True):
        work.folder.remove(old.file)
        parts[number] = part
        tallies[part.source].add(Tally(fields=defaultdict(Counter, facts)))
    return parts


def _choices(
    study: Study, name: str, pieces: list[Piece], readings: list[Reading], recode: dict[str, dict[str, str]]
) -> dict[str, Any]:
    """Return the settings that were worked out for a list, where all its files and columns agree."""
    found: defaultdict[str, set[Any]] = defaultdict(set)
    for piece, reading in zip(pieces, readings, strict=True):
        if piece.source == name:
            answers = [
                (question, answer) for question, _, answer in reading.conventions.answers if question in _REMEDIES
            ]
            for setting, value in [*piece.reader.choices.items(), *answers]:
                if getattr(study.lists[name], setting) is None:
                    found[setting].add(value)
    choices = {
        setting: min(values) for setting, values in sorted(found.items()) if len(values) == 1 and None not in values
    }
    return choices | {"recode": recode} if recode else choices
