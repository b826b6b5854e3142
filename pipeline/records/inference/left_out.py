"""The columns that no field is made from, each with its reason."""

from collections.abc import Iterable, Iterator

from linkcount.pipeline.core.study import Study, columns_of
from linkcount.pipeline.records.inference.candidate import Candidate
from linkcount.pipeline.records.inference.sample import Sample
from linkcount.pipeline.records.plan import named_columns

LeftOut = dict[str, list[str]]  # by reason: "list.heading"
_SUPERSEDED = "its fact is taken from other columns"


def leave_out(left_out: LeftOut, reason: str, columns: Iterable[Candidate]) -> None:
    for column in columns:
        left_out.setdefault(reason, []).extend(f"{column.sample.name}.{one}" for one in columns_of(column.recipe))


def unused(left_out: LeftOut, samples: list[Sample], study: Study) -> LeftOut:
    """Return exactly the columns that the study does not read. One without a reason gave way to another shape."""
    reasons = {column: reason for reason, columns in left_out.items() for column in columns}
    found: LeftOut = {}
    for sample in samples:
        used = named_columns(study, study.lists[sample.name])
        for column in (f"{sample.name}.{heading}" for heading in sample.columns if heading not in used):
            found.setdefault(reasons.get(column, _SUPERSEDED), []).append(column)
    return found


def sentences(left_out: LeftOut) -> Iterator[str]:
    for reason, columns in left_out.items():
        yield f"Left out ({reason}): {', '.join(columns)}."
