"""The tabulate stage.

It publishes `table.csv`, which counts every entity as linked. For the estimate it leaves the table of the records that
count, corrected for linkage error; see `write_strata`.
"""

from dataclasses import replace
from functools import partial, reduce
from operator import add
from typing import Any

from linkcount.pipeline.comparison.scheme import Scheme
from linkcount.pipeline.core.settings import Counting
from linkcount.pipeline.core.sheets import write_csv
from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.core.study import Study
from linkcount.pipeline.core.work import Work
from linkcount.pipeline.entities.rates import Resolved
from linkcount.pipeline.population.capture_counts import CaptureCounts, add_cells
from linkcount.pipeline.population.correction import correct
from linkcount.pipeline.population.counting.covariates import labelled
from linkcount.pipeline.population.counting.groups import SAMPLED_RECORDS, joined, sample_bucket
from linkcount.pipeline.population.counting.notes import notes
from linkcount.pipeline.population.counting.rules import Rules
from linkcount.pipeline.population.counting.table import histories, table_to_estimate
from linkcount.pipeline.population.counting.tally import Counted, count_bucket, errors_of
from linkcount.pipeline.population.strata import write_strata
from linkcount.pipeline.records.prepared import Prepared

_MOST_TASKS = 64  # each returns a table of all the strata


def inputs(study: Study) -> Any:
    lists = {
        name: source.model_dump(include=set(Counting.model_fields)) for name, source in sorted(study.lists.items())
    }
    return [study.population.model_dump(include={"by", "where", "rank"}), lists]


def run(work: Work) -> None:
    scheme = Scheme.read(work.stages["fit"])
    resolved = Resolved.read(work.stages["check"])
    rules = _rules(work, scheme, resolved.buckets)
    shares = [range(first, resolved.buckets, _MOST_TASKS) for first in range(min(resolved.buckets, _MOST_TASKS))]
    counted = reduce(add, work.map(partial(_count, work.stages["resolve"], rules), shares, "count"))
    _publish(work.folder, counted.linked, scheme.lists, work.study.population.by)

    if counted.left_out.any() or rules.columns != resolved.by or work.study.population.rank:
        resolved = errors_of(counted.counted, resolved)
    corrected = correct(counted.counted, resolved, scheme, work.seed)
    strata, counting = table_to_estimate(corrected, counted, rules, work.seed)
    write_strata(work.folder, strata)
    work.folder.write_json("summary.json", {"counting": counting})
    work.warnings += notes(counting, sum(Prepared.read(work.stages["prepare"]).records.values()))


def _rules(work: Work, scheme: Scheme, buckets: int) -> Rules:
    prepared = Prepared.read(work.stages["prepare"])
    step = -(-sum(prepared.records.values()) // SAMPLED_RECORDS)
    sample = joined(work.map(partial(sample_bucket, work.stages["resolve"], step), range(buckets), "sample entities"))
    rules = Rules.learn(sample, step, work.study, scheme, prepared)
    covariates = [labelled(one, prepared, work.stages["prepare"], work.map) for one in rules.covariates]
    return replace(rules, covariates=tuple(covariates))


def _count(resolved: Folder, rules: Rules, buckets: range) -> Counted:
    return reduce(add, (count_bucket(resolved, rules, bucket) for bucket in buckets))


def _publish(folder: Folder, linked: CaptureCounts, lists: list[str], by: list[str]) -> None:
    cells = add_cells(linked.stratum, histories(linked, len(lists)), linked.counts)[:3]
    rows = [
        [*(history >> bit & 1 for bit in range(len(lists))), *linked.strata[stratum], people]
        for stratum, history, (people,) in zip(*(column.tolist() for column in cells), strict=True)
        if people
    ]
    write_csv(folder, "publish/table.csv", [[*lists, *by, "count"], *rows])
