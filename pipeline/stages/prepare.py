"""The prepare stage: read the lists and normalise their values. `records/prepared.py` describes what it leaves."""

from dataclasses import dataclass, field
from typing import Any
from uuid import UUID, uuid4

from linkcount.pipeline.core.progress import say
from linkcount.pipeline.core.settings import Counting
from linkcount.pipeline.core.study import Study
from linkcount.pipeline.core.work import Work
from linkcount.pipeline.records.extracts import in_databases
from linkcount.pipeline.records.preparation import prepare_lists
from linkcount.pipeline.records.readers.files import find_files


@dataclass
class Unproven:
    """Stands for a database's rows. Each is written differently, so no fingerprint recurs and they are read again.

    All are equal, so a table that changes after it was copied does not fail the run.
    """

    token: UUID = field(default_factory=uuid4, compare=False)


def inputs(study: Study) -> Any:
    """Return all that this stage's output depends on."""
    databases = in_databases(study)
    lists = {
        name: [
            source.model_dump(exclude={"duplicates", *Counting.model_fields}),
            source.own_columns,
            Unproven() if name in databases else [file.identity() for file in find_files(source.path)],
        ]
        for name, source in sorted(study.lists.items())
    }
    fields = [list(pair) for pair in study.fields.items()]
    return {
        "lists": lists,
        "fields": fields,
        "roles": study.roles,
        "rules": {name: kind for name, kind in study.linkage.rule_columns.items() if name not in study.fields},
        "strata": [study.common_columns, study.population.bands],
    }


def run(work: Work) -> None:
    prepared = prepare_lists(work)
    work.folder.write_json("prepared.json", prepared.model_dump())
    work.folder.write_json("summary.json", {"records": prepared.records})
    for note in prepared.notes:
        say(note)
