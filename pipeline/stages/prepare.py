"""The prepare stage: read the lists and normalise their values. `records/prepared.py` describes what it leaves."""

from typing import Any

from linkcount.pipeline.core.progress import say
from linkcount.pipeline.core.settings import Counting
from linkcount.pipeline.core.study import Study
from linkcount.pipeline.core.work import Work
from linkcount.pipeline.records.preparation import prepare_lists
from linkcount.pipeline.records.readers.files import find_files


def inputs(study: Study) -> Any:
    """Return all that this stage's output depends on."""
    lists = {
        name: [
            source.model_dump(exclude={"duplicates", *Counting.model_fields}),
            source.own_columns,
            [file.identity() for file in find_files(source.path)],
        ]
        for name, source in sorted(study.lists.items())
    }
    fields = [list(field) for field in study.fields.items()]
    return {
        "lists": lists,
        "fields": fields,
        "roles": study.roles,
        "strata": [study.common_columns, study.population.bands],
    }


def run(work: Work) -> None:
    prepared = prepare_lists(work)
    work.folder.write_json("prepared.json", prepared.model_dump())
    work.folder.write_json("summary.json", {"records": prepared.records})
    for note in prepared.notes:
        say(note)
