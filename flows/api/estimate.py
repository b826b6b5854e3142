"""`linkcount estimate`, as a Python function."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import fields
from typing import Any

from linkcount.options import Scheduler
from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.core.progress import say
from linkcount.pipeline.population.estimators.choice import checked
from linkcount.pipeline.population.estimators.result import NotEstimable, Options
from linkcount.pipeline.population.figures import estimate_population
from linkcount.pipeline.population.reading import read_capture_table
from linkcount.pipeline.population.saved import Saved, refuse_foreign
from linkcount.pipeline.population.strata import Strata

SETTINGS = [field.name for field in fields(Options) if field.name != "point_only"]


def estimate(
    table: Any,
    model: str | None = None,
    by: str | Sequence[str] | None = None,
    *,
    lists: Sequence[str] = (),
    count: str | None = None,
    cache: str | os.PathLike[str] | None = None,
    workers: int | None = None,
    scheduler: Scheduler | None = None,
    **settings: Any,
) -> dict[str, Any]:
    """Estimate how many people there are, counting those on no list.

    `table` is a capture table (a path, an Arrow table or a frame) or the folder of a run or an archive. A run brings
    its linkage error,
    and its own model and strata unless others are given; `by=[]` pools its strata. `settings` are `level`,
    `seed` and the other fields of the estimators' `Options`. In `cache`, a folder, estimates are kept so that
    only changed strata are computed again. Where the table gives no estimate, `estimate` is None and `reason` says why.
    """
    if unknown := sorted(settings.keys() - SETTINGS):
        raise InputError(f"There is no setting {unknown[0]!r}. Choose from {', '.join(SETTINGS)}.")
    warnings: list[str] = []
    refusal = None
    given: dict[str, Any] = {key: value for key, value in (settings | {"model": model}).items() if value is not None}
    by = [by] if isinstance(by, str) else by
    if _is_run(table):
        if lists or count:
            raise InputError("--list and --count are for a capture table. A run's lists are those of its study.")
        strata, as_run, refusal = _read_run(table, by)
        given = {key: value for key, value in as_run.items() if not model or key in ("seed", "level")} | given
    else:
        strata, warnings = read_capture_table(table, by or (), lists, count)
        if isinstance(table, str | os.PathLike) and _is_runs_table(os.fspath(table)):
            warnings.append(
                "This table takes the links as certain, and counts vague and copied records as sightings. Give the "
                "run's folder, or its archive, to repeat the run's estimate."
            )
    options = checked(Options(**given), strata.lists)
    # Threads of a cluster pay for their start only where the work leaves Python's lock.
    heavy = options.model == "latent-class" or len(strata.labels) << len(strata.lists) > 2**16

    def mapper(task: Callable[[Any], Any], items: Iterable[Any], label: str) -> list[Any]:
        if not heavy and workers is None and scheduler is None:
            return [task(item) for item in items]
        from linkcount.pipeline.runner.cluster import open_cluster

        with open_cluster(workers, None, scheduler) as cluster:
            return cluster.map(task, items, label)

    folders = []
    if cache:
        from linkcount.pipeline.folders.named import folder_named

        folders.append(folder_named("--cache", cache))
        refuse_foreign(folders[0])
    saved = Saved(folders)
    try:
        if refusal:
            raise NotEstimable(refusal)
        result = estimate_population(strata, options, mapper, saved, say).figures
    except NotEstimable as reason:
        result = dict.fromkeys(("estimate", "lower", "upper")) | {
            "model": options.model,
            "seen": float(strata.versions[0].sum()),
            "reason": str(reason),
            "warnings": [],
        }
    for folder in folders:
        saved.write(folder, only_wanted=False)
    return result | {"warnings": warnings + result["warnings"]}


def _is_run(table: Any) -> bool:
    if not isinstance(table, str | os.PathLike):
        return False
    if "://" not in os.fspath(table):
        return os.path.isdir(os.path.expanduser(table))
    from linkcount.pipeline.core.storage import Folder

    return any(map(Folder.at(table).exists, ("summary.json", "archive.json")))


def _is_runs_table(path: str) -> bool:
    folder, name = os.path.split(path)
    return name == "table.csv" and os.path.exists(os.path.join(folder, "entities.parquet"))


def _read_run(place: str | os.PathLike[str], by: Sequence[str] | None) -> tuple[Strata, dict[str, Any], str | None]:
    """The tables of a run or an archive, the settings that it estimated with, and any reason to give no estimate."""
    from linkcount.pipeline.core.storage import Folder
    from linkcount.pipeline.results.archive import Stored

    stored = Stored.read(Folder.at(place))
    strata = stored.strata
    if absent := [column for column in by or () if column not in strata.by]:
        raise InputError(f"The run was not split by {absent[0]!r}. Add it to `by` under [population], and run again.")
    if by is not None and tuple(by) != strata.by:
        strata = strata.grouped(tuple(dict.fromkeys(by)))
    return strata, stored.settings, stored.refusal
